# SPDX-License-Identifier: GPL-3.0-or-later
import pytest

from rfosr_gr.core.clock import Timestamp
from rfosr_gr.stages.surveillance import Surveillance


@pytest.fixture(scope="session")
def watch():
    """Run batches through the stages, as if they began at this hour; gives the events."""

    def run(batches, hour=0, **settings):
        surveillance, events = Surveillance(**settings), []
        for bursts in batches:
            bursts.epoch = Timestamp(1_700_000_000 + round(3600 * hour))
            events += surveillance.process(bursts)
        surveillance.close()
        return events

    return run
