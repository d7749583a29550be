# SPDX-License-Identifier: GPL-3.0-or-later
"""What every block that takes bursts shares: batching, bounded queues and surviving errors."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import groupby, repeat
from typing import ClassVar
from weakref import WeakValueDictionary

import pmt
from gnuradio import gr

from rfosr_gr.blocks.lifetime import Block
from rfosr_gr.blocks.pdus import PDUS, Batch, PduReader, merged
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError

QUEUE_BURSTS = 1024  # a block that has this many waiting holds back those of ours that feed it
DEFAULT_MAX_QUEUE = 50_000  # others' blocks cannot be held back, so past this we shed

_MESSAGES_A_BATCH = 512
_RECHECK_S = 0.1
_HANDED_OVER = pmt.intern("rfosr_handed_over")


class BurstBlock(Block):
    """Runs `process` on whatever is waiting at the `pdus` port, and passes the bursts on.

    Any block can subscribe, and gets one PDU a burst. When all the subscribers are ours, they get
    the batch itself, and a token in their message queues keeps its place before `done`.
    """

    needs_samples = False
    has_output = True

    _running: ClassVar[WeakValueDictionary[str, BurstBlock]] = WeakValueDictionary()

    def __init__(
        self, in_sig: list[type] | None = None, out_sig: list[type] | None = None, name: str = ""
    ) -> None:
        super().__init__(in_sig, out_sig, name)
        self.processed = 0
        self.dropped = 0
        self.max_queue = DEFAULT_MAX_QUEUE
        self.reader = PduReader(self.reject)
        self._handed: deque[Batch] = deque()
        self._handed_bursts = 0
        self._room = threading.Condition()
        self._is_running = False
        self._queued_at_start = 0  # the user's own choice, so never shed
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_in(PDUS)
        self.set_msg_handler(PDUS, self.handle_waiting)
        if self.has_output:
            self.message_port_register_out(PDUS)

    def process(self, bursts: Bursts) -> None:
        """Add columns to the bursts, or use them."""

    @property
    def backlog(self) -> int:
        """How many bursts are waiting."""
        return self._handed_bursts + max(self.gateway.nmsgs(PDUS) - len(self._handed), 0)

    def accept(self, batch: Batch) -> None:
        """Queue a batch, from any thread."""
        with self._room:
            self._handed.append(batch)
            self._handed_bursts += len(batch)
        self.gateway._post(PDUS, _HANDED_OVER)

    def end(self) -> None:
        """Finish after what is waiting, as when the block before this one finishes."""
        self.gateway._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))

    def wait_for_room(self) -> None:
        with self._room:
            while self._is_running and self.backlog >= QUEUE_BURSTS:
                self._room.wait(_RECHECK_S)

    def made_room(self) -> None:
        with self._room:
            self._room.notify_all()

    def reject(self, error: Exception, count: int) -> None:
        self.dropped += count
        self.report("dropping bursts", error)

    def start(self) -> bool:
        self._running[self.alias()] = self
        self._is_running = True
        self._queued_at_start = self.backlog
        return super().start()

    def stop(self) -> bool:
        self._is_running = False
        self.made_room()
        return super().stop()

    def handle_waiting(self, message: pmt.pmt_base) -> None:
        more = min(self.gateway.nmsgs(PDUS), _MESSAGES_A_BATCH - 1)
        messages = [message, *map(self.gateway.delete_head_nowait, repeat(PDUS, more))]
        for batch in self._batches(messages):
            self.run(batch)

    def run(self, batch: Batch) -> None:
        try:
            if self.needs_samples:
                batch.load_samples()
            self.process(batch.bursts)
            if self.has_output:
                self.publish(batch)
        except Exception as error:  # one that left the handler would hang the flowgraph
            self.reject(error, len(batch))
        else:
            self.processed += len(batch)

    def publish(self, batch: Batch) -> None:
        subscribers = self._subscribers()
        ours = [block for block in subscribers if block is not None]
        for block in ours:
            block.wait_for_room()
        if len(ours) == len(subscribers):
            for block in ours:
                block.accept(batch.copy())
        else:
            publish = self.gateway.message_port_pub
            for pdu in batch.to_pdus():
                publish(PDUS, pdu)

    def _subscribers(self) -> list[BurstBlock | None]:
        """The blocks at the other end of the `pdus` port, with None for each that is not ours."""
        targets = self.gateway.message_subscribers(PDUS)
        aliases = (str(pmt.car(pmt.nth(index, targets))) for index in range(pmt.length(targets)))
        return [self._running.get(alias) for alias in aliases]

    def _batches(self, messages: list[pmt.pmt_base]) -> Iterator[Batch]:
        arrivals = self.backlog - self._handed_bursts - self._queued_at_start
        is_overloaded = 0 < self.max_queue < arrivals
        is_handed = partial(pmt.eq, _HANDED_OVER) if self._handed else lambda _: False
        for is_token, run in groupby(messages, is_handed):
            if is_token:
                with self._room:
                    batches = [self._handed.popleft() for _ in run]
                    self._handed_bursts -= sum(map(len, batches))
                yield from merged(batches)
            elif is_overloaded:
                cause = f"more than max_queue = {self.max_queue} PDUs are waiting"
                self.reject(InputError(cause), len(list(run)))
            else:
                yield from self.reader.read(run)
        self.made_room()
