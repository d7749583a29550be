# SPDX-License-Identifier: GPL-3.0-or-later
"""The four blocks in one."""

from pathlib import Path
from typing import Any

from gnuradio import gr

from rfosr_gr.blocks.abnormality_detector import abnormality_detector
from rfosr_gr.blocks.burst_slicer import burst_slicer
from rfosr_gr.blocks.cusum_detector import cusum_detector
from rfosr_gr.blocks.fingerprint_classifier import fingerprint_classifier


class adsb_surveillance(gr.hier_block2):
    """Takes complex samples at 1090 MHz. Gives each Mode S frame with its verdict, and alarms.

    Args:
        sample_rate: in samples a second. An `rx_rate` tag overrides it.
        model: a file from `rfosr train`, or "" for the shipped ADS-B model.
        gallery: a file that keeps enrolled fingerprints between runs, or "" to keep none.
        alarms_per_day: the budget of false alarms for the whole site.
        live: when the chain falls behind, shed and count bursts. Otherwise the source waits.
        receiver: radio settings to keep with the gallery.
    """

    def __init__(
        self,
        sample_rate: float = 8e6,
        model: str | Path | None = "",
        gallery: str | Path | None = "",
        alarms_per_day: float = 1.0,
        live: bool = False,
        receiver: dict[str, Any] | None = None,
    ) -> None:
        stream = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        super().__init__("adsb_surveillance", stream, gr.io_signature(0, 0, 0))
        self.slicer = burst_slicer(sample_rate, live=live)
        self.classifier = fingerprint_classifier(model, sample_rate=sample_rate)
        self.detector = abnormality_detector(model, gallery, receiver=receiver)
        self.cusum = cusum_detector(alarms_per_day)
        self.connect(self, self.slicer)
        self.msg_connect(self.slicer, "pdus", self.classifier, "pdus")
        self.msg_connect(self.classifier, "pdus", self.detector, "pdus")
        self.msg_connect(self.detector, "pdus", self.cusum, "pdus")
        for port in ("pdus", "alarms"):
            self.message_port_register_hier_out(port)
            self.msg_connect(self.cusum, port, self, port)

    @property
    def dropped(self) -> int:
        blocks = self.slicer, self.classifier, self.detector, self.cusum
        return sum(block.dropped for block in blocks)

    def set_model(self, model: str | Path | None) -> None:
        self.classifier.set_model(model)

    def set_alarms_per_day(self, alarms_per_day: float) -> None:
        self.cusum.set_alarms_per_day(alarms_per_day)

    def close(self) -> None:
        """Save the gallery now. The end of the stream and the end of the program both do."""
        self.detector.close()
