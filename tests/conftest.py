import os
import sys
from pathlib import Path

import pytest

import fastgini

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.append(str(ROOT))  # for `asv_bench`; last, so that an installed fastgini comes first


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
