# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `stages.classifier`."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from rfosr_gr.blocks.burst_block import DEFAULT_MAX_QUEUE, BurstBlock
from rfosr_gr.blocks.models import open_model
from rfosr_gr.blocks.tagged import LENGTH_TAG, PacketReader
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError, ModelError
from rfosr_gr.core.model import SHIPPED_ADSB_MODEL
from rfosr_gr.stages.classifier import Classifier


class fingerprint_classifier(BurstBlock):
    """Adds each burst's fingerprint and, if the model has classes, its scores and best label.

    Args:
        model: a file from `rfosr train`, or "" for the shipped ADS-B model. When the file is
            replaced, the running block takes the new one.
        tagged_stream: also take bursts from a complex stream input.
        sample_rate: the rate of bursts that have no `sample_rate` key; 0 takes the model's.
        length_tag: the tag that gives each packet's length.
        max_queue: PDUs are shed and counted while more than this many wait; 0 never sheds.
    """

    needs_samples = True

    def __init__(
        self,
        model: str | Path | None = "",
        tagged_stream: bool = False,
        sample_rate: float = 0,
        length_tag: str = LENGTH_TAG,
        max_queue: int = DEFAULT_MAX_QUEUE,
    ) -> None:
        super().__init__([np.complex64] if tagged_stream else None)
        if not 0 <= sample_rate < math.inf or max_queue < 0:
            raise InputError("sample_rate and max_queue cannot be negative")
        self.max_queue = max_queue
        self._sample_rate = sample_rate
        self._packets = PacketReader(length_tag, self.reject)
        self.set_model(model)

    def set_model(self, model: str | Path | None) -> None:
        """Take another model, from any thread. A bad one raises and leaves the old one running."""
        path = Path(model or SHIPPED_ADSB_MODEL)
        version = _version_of(path)
        model_id, opened = open_model(path)
        classifier = Classifier(opened)
        if self._sample_rate:
            classifier.check_rate(self._sample_rate)
        self.reader.sample_rate = self._sample_rate or opened.manifest.sample_rate or 0
        self._stage = model_id, classifier
        self._watched = path, version

    def process(self, bursts: Bursts) -> None:
        if math.isnan(bursts.sample_rate):
            raise InputError("they have no sample_rate key; set the classifier's sample rate")
        self._follow_file()
        model_id, classifier = self._stage
        classifier.process(bursts)
        bursts["model_id"] = np.full(len(bursts), model_id)

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        for batch in self.reader.read(self._packets.read(self.gateway, input_items[0])):
            self.run(batch)
        self.consume_each(len(input_items[0]))
        return 0

    def close(self) -> None:
        self._packets.abandon()

    def _follow_file(self) -> None:
        path, known = self._watched
        version = _version_of(path)
        if version not in (known, None):
            self._watched = path, version
            try:
                self.set_model(path)
            except ModelError as error:
                self.logger.warn(f"keeping the old model: {error}")


def _version_of(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
