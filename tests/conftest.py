import os
from pathlib import Path

import pytest

import fastgini

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of tables that lies beside the checkout; tests that need it skip without it."""
    if not SHARED.is_dir():
        pytest.skip("needs the tables in ../shared")
    return SHARED


@pytest.fixture
def environment():
    """Variables under which another Python imports the fastgini that is being tested."""
    return os.environ | {"PYTHONPATH": str(Path(fastgini.__file__).parents[1])}
