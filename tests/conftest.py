import pytest

pytest.register_assert_rewrite("support")

from support.script import Flavour  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/snapshots from the current outputs")
    parser.addoption("--cuda-torch", action="store_true", help="run the tests of PyTorch's CUDA build, and only those")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if (item.path.parent.name == "cuda_torch") == config.getoption("cuda_torch")]


@pytest.fixture(params=["plain", "asan", "tsan"])
def flavour(request):
    """Runs the test on the shipped library, then under ASan with UBSan, then under TSan."""
    return Flavour(request.param)
