# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `io.burst_recorder`."""

import math
from pathlib import Path

from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.burst_recorder import BurstRecorder, timed_name


class burst_recorder(BurstBlock):
    """Writes labelled bursts as SigMF, ready for `rfosr train`.

    Args:
        path: the name of the SigMF pair; "" names it by the time, in the working folder.
        per_identity: keep only this many bursts of each identity; 0 keeps all.
        label: the identity of bursts that claim none.
        frequency: in Hz, for bursts with no `center_frequency` key; 0 leaves it out.
        overwrite: replace the files if they exist.
    """

    needs_samples = True
    has_output = False

    def __init__(
        self,
        path: str | Path = "",
        per_identity: int = 0,
        label: str = "",
        frequency: float = 0,
        overwrite: bool = False,
    ) -> None:
        super().__init__()
        self._recorder = BurstRecorder(
            path or timed_name(), per_identity or None, overwrite, label, frequency or None
        )

    def process(self, bursts: Bursts) -> None:
        if math.isnan(bursts.sample_rate):
            raise InputError("they have no sample_rate key")
        self._recorder.write(bursts)

    def close(self) -> None:
        self._recorder.close()
