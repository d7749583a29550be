# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `stages.alarms`."""

from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.events import ALARMS, attach_events, message_of
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.stages.alarms import AlarmDetector


class cusum_detector(BurstBlock):
    """Gathers the evidence of many bursts, and publishes alarms with their estimated onset.

    Args:
        alarms_per_day: the budget of false alarms for the whole site.
        method: "graded" or "bernoulli" CUSUM, "ewma" or "window".
        per_identity: keep one statistic for each identity, not one for the whole stream.
        threshold: a fixed level in place of the budget's; None or 0 uses the budget.
        tpr, fpr: the rates of abnormal verdicts under attack and without, for the binary methods.
    """

    def __init__(
        self,
        alarms_per_day: float = 1.0,
        method: str = "graded",
        per_identity: bool = True,
        threshold: float | None = None,
        tpr: float = 0.95,
        fpr: float = 0.2,
    ) -> None:
        super().__init__()
        self._stage = AlarmDetector(
            alarms_per_day, method, per_identity, threshold or None, tpr, fpr
        )
        self.message_port_register_out(ALARMS)

    def set_alarms_per_day(self, alarms_per_day: float) -> None:
        self._stage.alarms_per_day = alarms_per_day

    def process(self, bursts: Bursts) -> None:
        events = self._stage.process(bursts)
        attach_events(bursts, events)
        for event in events:
            self.message_port_pub(ALARMS, message_of(event))
