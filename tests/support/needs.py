import os

import pytest


def missing(what_to_install):
    """Skips a test that needs a server or a browser, except in CI, where all must run."""
    if os.environ.get("CI") == "true":
        pytest.fail(what_to_install)
    pytest.skip(what_to_install)
