import subprocess
import sys

import pytest

from modstream.bundle.folder import open_bundle
from modstream.config.policy import PolicySettings
from modstream.policy.resolve import resolve_policy


@pytest.fixture(scope="session")
def bundle(keyword_bundle):
    return open_bundle(keyword_bundle)


@pytest.fixture
def policy_with(bundle):
    return lambda **settings: resolve_policy(PolicySettings(**settings), bundle, f"{bundle.name}/cpu-fp32")


@pytest.fixture
def modstream(tmp_path):
    """Runs a command as a user would, in the test's folder."""

    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "modstream", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert "Traceback" not in result.stderr
        return result

    return run
