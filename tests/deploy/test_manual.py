import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.services import SERVICES
from support.storing import make_posts
from support.workers import POISON

from moodwire.stream import wire

ROOT = Path(__file__).parents[2]


@pytest.mark.usefixtures("kafka_service", "own_clickhouse")  # They skip it if either is missing.
def test_the_deployment_pages_commands_take_a_dump_to_the_store(tmp_path):
    (commands,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)
    folder = tmp_path / "a folder & a space"
    folder.mkdir()
    (folder / "deploy").symlink_to(ROOT / "deploy")
    lines = [*map(wire.encode, make_posts(321)), POISON["time out of range"]]
    (folder / "posts.jsonl").write_bytes(b"\n".join(lines))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    try:
        done = subprocess.run(
            ["sh", "-ec", commands],
            cwd=folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        subprocess.run([*SERVICES, "stop", folder / "services"])
    assert done.returncode == 0, done.stderr
    assert re.search(r"lag messages +0\n", done.stdout)
    assert re.search(r"mine +UTC +321 ", done.stdout)
    assert re.search(r"posts.jsonl +322 +time out of range", done.stdout)
