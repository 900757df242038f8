import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def program(tmp_path: Path) -> Path:
    source = Path(__file__).parent.parent / "own-ring.c"
    subprocess.run(["cc", "-g", "-O2", "-o", tmp_path / "own-ring", source, "-libverbs", "-lmlx5"], check=True)
    return tmp_path / "own-ring"


@pytest.mark.rdma
def test_sound(program: Path) -> None:
    subprocess.run([program], check=True)


@pytest.mark.rdma
def test_planted_bug(program: Path) -> None:
    # The test itself does not notice, and the checker fails it.
    subprocess.run([program, "lkey-byte-order"], check=False)
