import pytest

pytest.register_assert_rewrite("support")

from support.script import Flavour  # noqa: E402


@pytest.fixture(params=["plain", "asan", "tsan"])
def flavour(request):
    """Runs the test on the shipped library, then under ASan with UBSan, then under TSan."""
    return Flavour(request.param)
