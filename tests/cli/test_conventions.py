import os
import signal
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner
from support.commands import MOODWIRE, run
from support.services import free_port

from moodwire.cli.main import COMMANDS, main


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example(name):
    example = CliRunner().invoke(main, [name, "--help"]).stdout.partition("Example")[2]
    assert f"moodwire {name}" in example


def test_help_loads_nothing_slow():
    script = (
        "import sys; from moodwire.cli.main import main; main(['--help'], standalone_mode=False);"
        "slow = {'torch', 'numpy', 'chdb', 'streamlit', 'faust'} & set(sys.modules);"
        "sys.exit(' '.join(slow) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


def test_the_shell_can_complete_commands():
    asking = {
        "_MOODWIRE_COMPLETE": "bash_complete",
        "COMP_WORDS": "moodwire rep",
        "COMP_CWORD": "1",
    }
    result = CliRunner().invoke(main, prog_name="moodwire", env=asking)
    assert result.stdout.split() == ["plain,replay", "plain,report"]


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


def test_a_command_that_lacks_an_extra_names_it(tmp_path):
    (tmp_path / "sklearn.py").write_text("raise ModuleNotFoundError(name='sklearn')")
    result = run(
        "experiment", "cemo", "x", "--out", tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
    assert result.returncode == 1
    assert "pip install '.[experiments]'" in result.stderr


def test_an_unreachable_store_gets_its_cause_and_keeps_its_password():
    url = f"clickhouse://me:hunter2@127.0.0.1:{free_port()}"
    result = CliRunner().invoke(main, ["query", "SELECT 1", "--store", url])
    assert result.exit_code == 1
    assert "cannot reach ClickHouse" in result.stderr
    assert "hunter2" not in result.stderr
