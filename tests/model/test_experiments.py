import json
import random

import numpy as np
from click.testing import CliRunner

from moodwire.cli.main import main
from moodwire.model.experiments import rules
from moodwire.model.experiments.bisense import KINDS
from moodwire.model.experiments.cemo import make_fold
from moodwire.model.text.parse import Parsed, parse
from moodwire.model.training import weak_labels


def experiment(*arguments):
    result = CliRunner().invoke(main, ["experiment", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    rows = [line.strip("| ").split(" | ") for line in result.stdout.splitlines() if "|" in line]
    return {row[0]: row[1:] for row in rows}


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def weibo_rows(count):
    """The emoji always tells the label; the words tell it in half of the posts."""
    chance = random.Random(0)
    rows = []
    for number in range(count):
        label, word, emoji = [("positive", "开心", "[哈哈]"), ("negative", "难过", "[泪]")][
            number % 2
        ]
        filler = chance.choices("今天 明天 上班 吃饭 电影 朋友 地铁 下雨 周末 学校".split(), k=5)
        rows.append({"text": "".join(filler) + word * (number % 4 < 2) + emoji, "polarity": label})
    return rows


def test_the_cemo_experiment_finds_a_planted_gain_from_emoji(tmp_path):
    (tmp_path / "my_positive.txt").write_text("开心\n")
    (tmp_path / "my_negative.txt").write_text("难过\n")
    posts = write(tmp_path / "posts.jsonl", weibo_rows(600))
    table = experiment(
        "cemo", posts, "--lexicons", tmp_path, "--folds", 2, "--bert-folds", 0, "--out", tmp_path
    )
    for model in ("Rules", "LR", "SVM", "NB", "GBDT", "LSTM", "CEmo-LSTM"):
        text, with_emoji = (float(cell.split()[0]) for cell in table[model][1:3])
        assert text < 0.85 < 0.95 < with_emoji, model
    assert "posts with emoji: strengthening" in (tmp_path / "cemo.md").read_text()


def test_usage_and_ratings_ignore_the_labels_under_test():
    rows = weibo_rows(200)
    posts, labels = (
        [parse(row["text"]) for row in rows],
        np.array([row["polarity"] for row in rows]),
    )
    train, test = np.arange(150), np.arange(150, 200)
    honest = make_fold(posts, labels, train, test)
    labels = np.concatenate([labels[train], labels[test][::-1]])
    swapped = make_fold(posts, labels, train, test)
    assert honest.ratings == swapped.ratings == {"[哈哈]": 5, "[泪]": -5}
    assert honest.usages.tolist() == swapped.usages.tolist()


def test_the_rules_turn_a_negated_word_round(tmp_path):
    (tmp_path / "positive.txt").write_text("开心\n棒棒哒\n")
    (tmp_path / "negation.txt").write_text("没\n")
    lexicon = rules.Lexicon(tmp_path)
    assert [lexicon.score(text) for text in ("很开心棒棒哒", "没那么开心", "今天")] == [2, -1, 0]


def test_weak_labels_follow_the_papers_cuts():
    posts = [Parsed("", [emoji]) for emoji in "😭😭😭😭🔥🔥🔥💔"]
    scores = np.float32([0.65, 0.9, -0.65, -0.9, 0.9, 0.9, -0.5, 0])
    assert weak_labels.frequent_emojis(posts, weak_labels.senses(scores)) == ["😭"]
    labels = weak_labels.weakly_labelled(posts, scores).gold_labels("polarity")
    assert labels == ["positive", "negative", "positive", "positive"]
    assert weak_labels.vader_scores([parse("the bus 😍😍😍")]).tolist() == [0]


def test_the_bisense_experiment_makes_both_tables_and_the_figure(tmp_path):
    chance = random.Random(0)
    filler = "the bus to town was on its way when we saw them at noon near home".split()

    def tweets(count):
        moods = [("positive", "love wonderful amazing"), ("negative", "hate horrible awful")]
        return [
            {
                "text": f"{' '.join(chance.sample(filler, 8))} {words} {chance.choice('😭😂🔥')}",
                "polarity": label,
            }
            for label, words in chance.choices(moods, k=count)
        ]

    weak, train, test = (write(tmp_path / f"{n}.jsonl", tweets(n)) for n in (900, 200, 60))
    table = experiment(
        "bisense", weak, "--train", train, "--test", test, "--seeds", 1, "--out", tmp_path
    )
    assert len(KINDS) == 6
    assert min(float(figure) for kind in KINDS for figure in table[kind]) > 0.9
    assert 0.3 < float(table["😭"][2]) < 0.7
    assert (tmp_path / "emoji-senses.png").read_bytes().startswith(b"\x89PNG")
