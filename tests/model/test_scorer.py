import gc
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.model import Scorer, files
from moodwire.model.errors import ModelError
from moodwire.model.labels import LABELS, MOODS
from moodwire.model.scores import SCHEMA
from moodwire.model.text.parse import parse_all
from moodwire.stream.sample import sample_posts

PIECES = [
    "好",
    "不",
    "开心",
    "难过",
    " love",
    " not",
    " awful",
    " the",
    "😭",
    "👍🏽",
    "[泪]",
    "[",
    "//@a:",
    "#",
    "\n",
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=20).map("".join)


def probabilities(score):
    return (score["polarities"] or {}) | (score["emotions"] or {})


@settings(max_examples=40)
@given(st.lists(texts, min_size=1, max_size=9))
def test_a_score_does_not_depend_on_its_batch(scorer, batch):
    for text, together in zip(batch, scorer.score(batch), strict=True):
        (alone,) = scorer.score([text])
        assert (alone["lang"], alone["emojis"]) == (together["lang"], together["emojis"])
        assert probabilities(alone) == pytest.approx(probabilities(together), abs=2e-5)


@given(texts)
def test_any_text_gets_labels_that_agree_or_none_at_all(scorer, text):
    (score,) = scorer.score([text])
    json.dumps(score, allow_nan=False)
    if score["lang"] == "other":
        assert (score["polarity"], score["emotion"], probabilities(score)) == (None, None, {})
    else:
        assert (score["polarity"], score["emotion"]) in MOODS
        assert sum(score["polarities"].values()) == pytest.approx(1, abs=1e-4)
        assert sum(score["emotions"].values()) == pytest.approx(1, abs=1e-4)
        assert (score["emoji_usage"] == "none") == (not score["emojis"])


def test_broken_unicode_and_huge_posts_are_scored(scorer):
    scores = scorer.score(
        ["好\ud83d开心\0", "so \udc00good", "😭" * 10_000, "开心" * 100_000, "[" * 50_000]
    )
    assert [score["lang"] for score in scores] == ["zh", "en", "en", "zh", "other"]
    assert len(scores[2]["emojis"]) == 10_000


def test_a_pandas_column_with_gaps_is_scored_in_order(scorer):
    column = pd.Series(["今天真好", None, "what a day this was"], index=[9, 3, 5])
    assert [score["lang"] for score in scorer.score(column)] == ["zh", "other", "en"]
    assert scorer.score([]) == []
    with pytest.raises(TypeError, match="several texts"):
        scorer.score("one text")
    for table in (column.to_frame("text"), pa.table({"text": ["a day"]})):
        with pytest.raises(TypeError, match=r'frame\["text"\]'):
            scorer.score(table)


def test_columns_and_dictionaries_hold_the_same_scores(scorer):
    texts = pa.chunked_array([["so happy 😊", None], ["今天好难过", "Triplete", "good news"]])
    table = scorer.score_columns(texts, declared=pa.array(["", None, "", "en", "de"]))
    assert table.schema == SCHEMA == scorer.score_columns(texts[:0]).schema
    english, chinese = (scorer.models[lang].name for lang in ("en", "zh"))
    assert table["model"].to_pylist() == [english, "", chinese, english, ""]
    assert table["words"].to_pylist()[:2] == ["so happy", ""]
    for row, score in zip(table.to_pylist()[:3], scorer.score(texts), strict=False):
        assert probabilities(score) == pytest.approx(
            {label: row[f"p_{label}"] for label in LABELS if score["polarity"]}, abs=2e-5
        )


@pytest.mark.parametrize(("model_format", "emotion"), [(1, "none"), (2, "sad")])
def test_a_split_vote_has_an_emotion_from_format_2_on(monkeypatch, model_format, emotion):
    shares = {("negative", "none"): 0.4, ("negative", "sad"): 0.35, ("negative", "angry"): 0.25}
    moods = np.array([[shares.get(mood, 0) for mood in MOODS]], np.float32)
    scorer = Scorer(device="cpu")
    scorer.models["en"] = replace(scorer.models["en"], format=model_format)
    monkeypatch.setattr(scorer, "network", lambda *_: None)
    monkeypatch.setattr("moodwire.model.scorer.predict_with_usage", lambda *_: (moods, 0))
    assert scorer.score(["what a day"])[0]["emotion"] == emotion


@pytest.mark.parametrize(("device", "expected"), [("auto", "cpu cuda"), ("cuda", "cuda cuda")])
def test_auto_leaves_a_small_batch_on_the_cpu(scorer, monkeypatch, device, expected):
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        with_card, asked = Scorer(device=device), []
    with_card.network = lambda lang, device: asked.append(device.type) or scorer.network(lang)
    for size in (32, 2000):
        with_card.score(["what a day"] * size)
    assert asked == expected.split()


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_the_compiled_recurrence_agrees_with_pytorch(scorer, lang):
    reference = files.find_models(None)[lang].load()
    posts = reference.encode(parse_all(post.text for post in sample_posts()))
    expected, found = reference.predict(posts), scorer.network(lang).predict(posts)
    assert len(posts) > 2000
    assert np.mean(expected.argmax(1) == found.argmax(1)) >= 0.999
    assert abs(expected - found).max() < 1e-3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(scorer):
    batch = [post.text for post in sample_posts()]
    for on_card, on_cpu in zip(
        Scorer(device="cuda").score(batch), scorer.score(batch), strict=True
    ):
        assert probabilities(on_card) == pytest.approx(probabilities(on_cpu), abs=1e-3)


def test_a_batch_too_large_for_the_device_is_split(scorer):
    batch = [f"今天第{n}次觉得{'很' * n}开心" for n in range(20)]
    cramped = Scorer(device="cpu")

    def refuse_large(_, arguments):
        if len(arguments[0]) > 3:
            raise torch.OutOfMemoryError

    cramped.network("zh").register_forward_pre_hook(refuse_large)
    for split, whole in zip(cramped.score(batch), scorer.score(batch), strict=True):
        assert probabilities(split) == pytest.approx(probabilities(whole), abs=2e-5)


def test_a_folder_that_is_no_usable_model_is_refused_with_the_cause(tmp_path):
    with pytest.raises(ModelError, match="is not a model"):
        Scorer(tmp_path)
    folder = shutil.copytree(files.SHIPPED / "en", tmp_path / "copy")
    torch.save({"pickled": torch.zeros(1)}, folder / files.WEIGHTS)
    with pytest.raises(ModelError, match="is damaged"):
        Scorer(folder).score(["what a day this was"])
    manifest = json.loads((folder / files.MANIFEST).read_text())
    for change, cause in (
        ({"network": "os.system"}, "no network"),
        ({"format": files.FORMAT + 1}, "upgrade"),
    ):
        (folder / files.MANIFEST).write_text(json.dumps(manifest | change))
        with pytest.raises(ModelError, match=cause):
            Scorer(folder).score(["what a day this was"])


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_each_shipped_model_is_small_and_has_its_card(lang):
    model = files.find_models(None)[lang]
    assert (model.folder / files.WEIGHTS).stat().st_size < 20_000_000
    assert model.name in (model.folder / files.CARD).read_text("utf-8")


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_scoring_leaves_garbage_collection_as_it_was(scorer, switch):
    switch()
    before = gc.isenabled()
    scorer.score(["a good day"])
    after = gc.isenabled()
    gc.enable()
    assert after == before


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_a_network_off_the_cpu_keeps_its_tensors_on_that_device(lang):
    """PyTorch's `meta` device computes nothing, but refuses to be mixed with the CPU."""
    network = Scorer(device="cpu").network(lang, torch.device("meta"))
    logits = network(network.encode(parse_all(["好开心[哈哈]", "so sad 😭", "fine"])))
    assert (logits.device.type, logits.shape) == ("meta", (3, len(MOODS)))
