import os
from pathlib import Path

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

SHARED = Path(os.environ.get("EVTRACK_TEST_DATA", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """Find a file of the third-party test data, or skip the test where it is absent."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"the test data {name} is absent (EVTRACK_TEST_DATA names its folder)")
        return SHARED / name

    return find
