import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import ergocast as ec

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # shrinking a state machine takes minutes
)
settings.register_profile("deep", settings.get_profile("quick"), max_examples=2000, phases=Phase)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("large") and not ec.COMPILED:
        pytest.skip("too slow uncompiled")
