import json
import subprocess
import threading

import pytest
from click.testing import CliRunner
from support.commands import MOODWIRE

from moodwire.cli.main import main

TEXTS = ["[泪]今天好难过", "", "Text, please", "What a lovely morning 😊", '{"not": json']


@pytest.fixture(autouse=True)
def _one_scorer(monkeypatch, scorer):
    monkeypatch.setattr("moodwire.model.Scorer", lambda model, device: scorer)


def score(content, *arguments, file="-"):
    result = CliRunner().invoke(
        main, ["score", str(file), *arguments], input=content, catch_exceptions=False
    )
    return [json.loads(line) for line in result.stdout.splitlines()], result


def test_each_line_of_text_gets_the_scorers_answer_in_order(scorer):
    rows, _ = score("\r\n".join(TEXTS))
    assert rows == [{"id": str(n), **each} for n, each in enumerate(scorer.score(TEXTS), 1)]
    assert next(iter(rows[0])) == "id"


@pytest.mark.parametrize("first", ["Text, please", "text", "[doge]", "{%tag%}", "[", "message;"])
def test_a_first_post_is_not_mistaken_for_a_header_or_json(first):
    rows, _ = score(f"{first}\nhello\n")
    assert [(row["id"], "error" in row) for row in rows] == [("1", False), ("2", False)]


def test_a_table_needs_no_id_or_time(tmp_path, scorer):
    path = tmp_path / "posts.csv"
    path.write_bytes("userid,text\n8,今天很开心，大家都好\n9,\n".encode("gb18030"))
    expected = [
        {"id": str(n), **s} for n, s in enumerate(scorer.score(["今天很开心，大家都好", ""]), 1)
    ]
    assert score(None, file=path)[0] == score(path.read_bytes())[0] == expected


def test_a_bad_record_keeps_its_place_and_is_counted():
    lines = ['{"id": 7, "text": "good"}', '{"text', '{"id": "x"}', '{"text": "fine", "lang": "fr"}']
    rows, result = score("\n".join(lines))
    assert [(row["id"], row["lang"]) for row in rows] == [
        ("7", "en"),
        ("2", None),
        ("x", None),
        ("4", "other"),
    ]
    assert rows[2]["error"] == "line 3: no text"
    assert (result.exit_code, "2 of 4 could not be read" in result.stderr) == (0, True)


def test_options_choose_the_column_and_the_language():
    (row,), _ = score("k,say\nq,bonjour", "--text-field", "say", "--id-field", "k", "--lang", "zh")
    assert (row["id"], row["lang"]) == ("q", "zh")


def test_an_empty_input_gives_no_lines():
    rows, result = score("")
    assert (rows, result.exit_code) == ([], 0)


@pytest.mark.parametrize(("content", "message"), [(None, "no file"), ("a,b\n1,2", "--text-field")])
def test_an_unusable_file_fails_before_a_model_is_loaded(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr("moodwire.model.Scorer", None)
    if content:
        (tmp_path / "posts.csv").write_text(content)
    rows, result = score(None, file=tmp_path / "posts.csv")
    assert (rows, result.exit_code, message in result.stderr) == ([], 1, True)


def test_a_slow_pipe_gets_each_answer_before_it_sends_the_next():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*MOODWIRE, "score", "-"], bufsize=0, **pipes) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        answers = []
        for text in ("What a day", "今天很开心"):
            process.stdin.write(f"{text}\n".encode())
            answers.append(json.loads(process.stdout.readline())["lang"])
        watchdog.cancel()
    assert (answers, process.returncode) == (["en", "zh"], 0)
