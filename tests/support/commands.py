import json
import subprocess
import sys

MOODWIRE = [sys.executable, "-m", "moodwire.cli"]


def run(*arguments, stdin=None, timeout=300, **options):
    """The command in its own process, as a user runs it. No run may end in a traceback."""
    command = [*MOODWIRE, *map(str, arguments)]
    result = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=timeout, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def query(location, sql):
    lines = succeed("query", sql, "--store", location, "--format", "jsonl").stdout.split("\n")
    return [json.loads(line) for line in lines if line]
