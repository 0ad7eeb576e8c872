"""Builds the Go side once. GPUACCEL_TEST_PROGRAMS may name a folder that already has gpuaccel and driver."""

import os
import pathlib
import subprocess

import pytest

pytest.register_assert_rewrite("crossing")
from crossing import ROOT, Go  # noqa: E402


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    if built := os.environ.get("GPUACCEL_TEST_PROGRAMS"):
        return pathlib.Path(built)
    folder = tmp_path_factory.mktemp("programs")
    subprocess.run(["go", "build", "-o", folder, "./cmd/gpuaccel", "./python/tests/driver"], cwd=ROOT, check=True)
    return folder


@pytest.fixture
def go(programs: pathlib.Path, tmp_path: pathlib.Path) -> Go:
    return Go(programs, tmp_path)
