"""Runs each test that is marked `rdma` under `wqekit run`, so that a finding fails the test that caused it."""

import os
import subprocess
import sys

import pytest

CHECKER = ["wqekit", "run", "--where", "--min-wqes", "1", "--"]
TIMEOUT_SECONDS = 600


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rdma: run on wqekit's software NIC, and fail on its findings")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if "WQEKIT_NIC_TAP" in os.environ:
        return
    for item in items:
        if item.get_closest_marker("rdma"):
            # Its fixtures may open the device, so they too are left to the checked process.
            item.setup = lambda: None
            item.runtest = lambda item=item: run_checked(item)


def run_checked(item: pytest.Item) -> None:
    command = [*CHECKER, sys.executable, "-m", "pytest", "-q", item.nodeid]
    result = subprocess.run(command, cwd=item.config.rootpath, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if result.returncode != 0:
        pytest.fail(result.stdout + result.stderr, pytrace=False)
