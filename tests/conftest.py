# SPDX-License-Identifier: GPL-3.0-or-later
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("RFOSR_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real recordings: set RFOSR_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def rfosr():
    """Run the command as a user would; `status` is the exit status that it must give."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "rfosr_gr", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 600, **options}
        result = subprocess.run(command, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in str(result.stderr), result.stderr
        return result

    return run
