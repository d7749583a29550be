# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `stages.slicer`."""

import time
from typing import Any

import numpy as np
from gnuradio import gr

from rfosr_gr.blocks.burst_block import QUEUE_BURSTS, BurstBlock
from rfosr_gr.blocks.lifetime import Block
from rfosr_gr.blocks.pdus import PDUS, Batch
from rfosr_gr.blocks.tagged import LENGTH_TAG, PacketWriter
from rfosr_gr.blocks.tags import chunks_of
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.stages.finders import finder_for
from rfosr_gr.stages.slicer import Slicer

_BUFFER_SAMPLES = 1 << 19
_GATHER_S = 0.004  # a call costs the same however few its samples, so wait for this much of them


class burst_slicer(gr.hier_block2):
    """Finds bursts in complex samples, and gives each as a PDU with its time, level and claim.

    Args:
        sample_rate: in samples a second. An `rx_rate` tag overrides it.
        mode: "mode_s" (ADS-B), "energy", "preamble" or "wifi".
        tagged_stream: also put the bursts out as a tagged stream.
        live: when later blocks fall behind, shed and count bursts. Otherwise the source waits.
        length_tag: the tag that gives each packet's length.
        options: those of the mode, such as the `template` of "preamble".
    """

    def __init__(
        self,
        sample_rate: float = 8e6,
        mode: str = "mode_s",
        tagged_stream: bool = False,
        live: bool = False,
        length_tag: str = LENGTH_TAG,
        **options: Any,
    ) -> None:
        stream = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        super().__init__(
            "burst_slicer", stream, stream if tagged_stream else gr.io_signature(0, 0, 0)
        )
        self._slicer = Slicer(finder_for(mode, **options), sample_rate)
        # A block learns that its stream has ended only after it has told its subscribers so.
        # The last bursts need a second block, which the first ends once it has handed them over.
        self._outlet = _Outlet(PacketWriter(length_tag) if tagged_stream else None)
        self._intake = _Intake(self._slicer, self._outlet, live)
        self.message_port_register_hier_out("pdus")
        self.connect(self, self._intake)
        self.msg_connect(self._outlet, PDUS, self, PDUS)
        if tagged_stream:
            self.connect(self._outlet, self)

    @property
    def bursts_found(self) -> int:
        return self._slicer.bursts_found

    @property
    def gaps(self) -> int:
        """How often the stream's time has jumped, or its rate or frequency has changed."""
        return self._slicer.gaps

    @property
    def dropped(self) -> int:
        return self._outlet.dropped

    @property
    def error(self) -> Exception | None:
        return self._intake.error or self._outlet.error


class _Outlet(BurstBlock):
    def __init__(self, packets: PacketWriter | None) -> None:
        self._packets = packets
        super().__init__(None, None if packets is None else [np.complex64], name="burst_slicer")
        if packets is not None:
            self.set_min_output_buffer(0, _BUFFER_SAMPLES)

    @property
    def backlog(self) -> int:
        return super().backlog + (self._packets.waiting if self._packets else 0)

    def publish(self, batch: Batch) -> None:
        super().publish(batch)
        if self._packets is not None:
            self._packets.add(batch)

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not self._packets:
            return 0
        written = self._packets.write(self.gateway, output_items[0])
        self.made_room()
        return written


class _Intake(Block):
    def __init__(self, slicer: Slicer, outlet: _Outlet, live: bool) -> None:
        super().__init__([np.complex64], None, "burst_slicer")
        self._slicer, self._outlet, self._live = slicer, outlet, live
        # The only way for a reader to enlarge its input buffer, which is made before `start`.
        self.set_output_multiple(_BUFFER_SAMPLES // 2)

    def start(self) -> bool:
        self.set_output_multiple(1)
        return super().start()

    def close(self) -> None:
        if self.has_ended:
            try:
                self._pass_on(self._slicer.flush())
            finally:
                self._outlet.end()

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples = input_items[0][: _BUFFER_SAMPLES // 2]
        if self._outlet.has_ended:
            return gr.WORK_DONE.value
        try:
            for chunk in chunks_of(self.gateway, samples):
                self._pass_on(self._slicer.push(chunk))
        except Exception as error:  # the clock cannot be trusted past a bad tag or rate
            self.report("ending the stream", error)
            return gr.WORK_DONE.value
        self.consume_each(len(samples))
        if len(samples) < min(_GATHER_S * self._slicer.sample_rate, _BUFFER_SAMPLES // 4) / 2:
            time.sleep(_GATHER_S)
        return 0

    def _pass_on(self, batches: list[Bursts]) -> None:
        if self._outlet.detail() is None:  # nothing is connected, so it is not in the flowgraph
            return
        for bursts in batches:
            if not self._live:
                self._outlet.wait_for_room()
            elif self._outlet.backlog >= QUEUE_BURSTS:
                self._outlet.reject(InputError("later blocks cannot keep up"), len(bursts))
                continue
            self._outlet.accept(Batch(bursts))
