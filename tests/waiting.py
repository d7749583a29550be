# SPDX-License-Identifier: GPL-3.0-or-later
"""Waiting for what another thread or program does not announce."""

import time
from contextlib import suppress

TIMEOUT_S = 60


def wait_until(condition):
    """Gives the condition's first true result. An absent file or port counts as false."""
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        with suppress(OSError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
