import gzip
import json
import random
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support.tiny_bert import tiny_bert

from moodwire.cli.main import main
from moodwire.model import Scorer, files
from moodwire.model.recipes import lessons, settings
from moodwire.model.recipes.settings import Round, Source, Teacher
from moodwire.model.training.fit import Schedule

EMOTIONS = ("happy", "appreciated", "angry", "disgusted")
CUES = {
    "zh": ("很 开心", "很 佩服", "很 生气", "很 恶心"),
    "en": ("so happy happy", "so grateful great", "so furious hate", "so disgusting awful"),
}
FILLER = {
    "zh": "今天 火车 午饭 城市 他们 这个 学校 天气 电影 朋友 晚上 工作".split(),
    "en": "the this was and with that they have train lunch today town".split(),
}
TEST_SET = {"zh": "nlpcc2014", "en": "goemotions"}


def write_posts(path, lang, count, chance):
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wt", encoding="utf-8") as file:
        for kind in chance.choices(range(4), k=count):
            emoji = chance.choice(["", "", "😊😡"[kind // 2]])
            words = [*chance.sample(FILLER[lang], chance.randint(0, 7)), CUES[lang][kind], emoji]
            print(json.dumps({"text": " ".join(words), "emotion": EMOTIONS[kind]}), file=file)


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_a_recipe_builds_a_model_and_its_card_and_keeps_its_teachers_work(
    lang, tmp_path, monkeypatch
):
    data, out, chance = tmp_path / "data", tmp_path / "out", random.Random(0)
    for name, count in {
        f"labelled/{lang}/cues.train": 2000,
        f"labelled/{lang}/cues.val": 20,
        f"labelled/{lang}/{TEST_SET[lang]}.test": 20,
        "unlabelled/more": 300,
    }.items():
        write_posts(data / f"{name}.jsonl.gz", lang, count, chance)
    (data / "lexicons").mkdir()
    (data / "lexicons" / "EmoTag1200-scores.csv").write_text(
        "emoji,anger,disgust,fear,joy,sadness,surprise,trust\n😡,1,0.3,0,0,0,0,0\n", "utf-8"
    )
    base = str(tiny_bert(tmp_path / "base", {*" ".join(CUES[lang]).split()}, layers=2))
    teacher = Teacher(base, 0.5, Schedule(3, 5e-3, 32), {"cues": 300})
    shipped = settings.RECIPES[lang]
    small = replace(shipped.shape, embedding=32, hidden=32)
    recipe = replace(
        shipped,
        shape=small,
        labelled=(Source("cues", "this test"),),
        unlabelled=(Source("more", "this test"),),
        vectors_base=base,
        lstm_teachers=((small, False),),
        transformer=teacher,
        rounds=(Round("hard", {"more": 100}, 80, hardest_of=2, readings=2, with_states=True),),
        more_taught_posts=50,
        schedule=Schedule(2, 2e-2, 128),
    )
    # In so few posts, the LSTM teacher is not yet sure of a word alone.
    monkeypatch.setattr(lessons, "_STRONG_LEAN", 0)
    monkeypatch.setitem(settings.RECIPES, lang, recipe)

    def build():
        arguments = ["train", str(data), "--recipe", lang, "--out", str(out), "--device", "cpu"]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr

    build()
    scores = Scorer(out).score([f"{FILLER[lang][0]} {cue}" for cue in CUES[lang]], lang)
    assert tuple(max(EMOTIONS, key=score["emotions"].get) for score in scores) == EMOTIONS
    card = (out / files.CARD).read_text("utf-8")
    assert "| hard posts, by all teachers | 100 |" in card
    assert f"| {TEST_SET[lang]}.test |" in card

    # With the teachers' labels kept, a second run needs no pretrained model.
    first = files.SavedModel.at(out).name
    shutil.rmtree(base)
    shutil.rmtree(out / "work" / "transformer")
    build()
    assert files.SavedModel.at(out).name == first
