import os
import signal
import subprocess
import sys
import tomllib
import zipfile
from functools import partial
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from support.commands import MOODWIRE, run
from support.services import free_port

from moodwire.cli.main import EXTRAS, main


def command_lines(command=main, line=()):
    yield line
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_lines(command.get_command(context, name), (*line, name))


@pytest.mark.parametrize("line", list(command_lines()), ids=" ".join)
def test_each_commands_help_has_an_example(line):
    example = CliRunner().invoke(main, [*line, "--help"]).stdout.partition("Example")[2]
    assert " ".join(["moodwire", *line]) in example


def test_help_loads_nothing_slow():
    script = (
        "import sys; from moodwire.cli.main import main; main(['--help'], standalone_mode=False);"
        "slow = {'torch', 'numpy', 'chdb', 'streamlit', 'faust'} & set(sys.modules);"
        "sys.exit(' '.join(slow) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rep", ["plain,replay", "plain,report"]),
        ("query --format c", ["plain,csv"]),
        ("query --store he", ["file,he"]),
        ("evaluate la", ["file,la"]),
        ("experiment cemo la", ["file,la"]),
    ],
)
def test_the_shell_can_complete_commands_choices_and_files(typed, offered):
    asking = {
        "_MOODWIRE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"moodwire {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert CliRunner().invoke(main, prog_name="moodwire", env=asking).stdout.split() == offered


@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_an_endless_output_ends_quietly(ending):
    command = [*MOODWIRE, "query", "SELECT number FROM system.numbers", "--format", "csv"]
    # A background job ignores SIGINT, and would pass that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes) as process:
        assert process.stdout.readline().strip() == b"number"
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            assert len(process.stdout.read(50_000_000)) < 50_000_000
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == (130 if ending == "Ctrl-C" else 141)


def test_ctrl_c_at_a_question_exits_as_it_does_elsewhere(monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.termui.visible_prompt_func", interrupt)
    assert main(["datasets", "delete", "mine"], standalone_mode=False) == 130


def test_an_empty_query_is_wrong_usage():
    result = CliRunner().invoke(main, ["query", "-"], input=" ;\n")
    assert (result.exit_code, "the SQL is empty" in result.stderr) == (2, True)


def test_a_command_that_lacks_an_extra_names_it(tmp_path):
    (tmp_path / "sklearn.py").write_text("raise ModuleNotFoundError(name='sklearn')")
    result = run(
        "experiment", "cemo", "x", "--out", tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
    assert result.returncode == 1
    assert "the extra 'experiments'" in result.stderr
    assert sys.executable in result.stderr
    assert result.stderr.endswith(" matplotlib scikit-learn\n")


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_advice_for_an_extra_is_what_the_package_declares(extra):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    declared = project["project"]["optional-dependencies"][extra]
    assert set(EXTRAS[extra].values()) == {r for r in declared if not r.startswith("moodwire")}


def test_a_failure_cannot_move_the_cursor(tmp_path):
    with zipfile.ZipFile(tmp_path / "dump.zip", "w") as archive:
        archive.writestr("\x1b[2J.csv", "text\nhello")
    result = CliRunner().invoke(main, ["replay", str(tmp_path / "dump.zip")], color=True)
    assert (result.exit_code, r"\x1b[2J.csv has no time field" in result.stderr) == (1, True)


def test_an_unreachable_store_gets_its_cause_and_keeps_its_password():
    url = f"clickhouse://me:hunter2@127.0.0.1:{free_port()}"
    result = CliRunner().invoke(main, ["query", "SELECT 1", "--store", url])
    assert result.exit_code == 1
    assert "cannot reach ClickHouse" in result.stderr
    assert "hunter2" not in result.stderr
