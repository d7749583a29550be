# SPDX-License-Identifier: GPL-3.0-or-later
"""What recordings and radios have in common: batches of bursts, and the receiver's health."""

import signal
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.keys import Event
from rfosr_gr.station.intake import Delivery

STARTING, RECEIVING, SILENT, ABSENT = "starting", "receiving", "silent", "absent"
REPLAYING, ENDED = "replaying", "ended"


class Source(ABC):
    """Use it in a `with` statement, and iterate over `batches()`."""

    is_live = False
    total_samples: int | None = None

    def __init__(self, name: str, sample_rate: float, state: str) -> None:
        self.name = name
        self.sample_rate = sample_rate
        self.state = state
        self.settings: dict[str, Any] = {}  # a radio's, as read back from it
        self.counts: Counter[str] = Counter()  # samples, bursts, gaps, lost_samples, dropped
        self.now = 0.0  # seconds since the first sample
        self.epoch: Timestamp | None = None
        self.queued = 0
        self.is_stopping = False
        self.needs_samples = True  # if not, bursts may come without them, which saves a copy
        self._events: deque[Event] = deque(maxlen=2000)

    @abstractmethod
    def batches(self) -> Iterator[Bursts]:
        """Bursts in time order. A batch comes several times a second, empty if need be."""

    def notes(self) -> list[str]:
        """What the user should know once the source has ended."""
        return []

    def stop(self) -> None:
        """Make `batches` end once it has given what is queued. Safe in a signal handler."""
        self.is_stopping = True

    def close(self) -> None:
        self.stop()

    def report(self, event: str, **fields: Any) -> None:
        """Add an event at the present time, from any thread."""
        self._events.append({"event": event, "t": self.now, **fields})

    def take_events(self) -> list[Event]:
        return [self._events.popleft() for _ in range(len(self._events))]

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM drains the source. A second acts as it usually does."""

        def restore() -> None:
            for number, handler in usual.items():
                signal.signal(number, handler)

        def drain(*_: Any) -> None:
            self.stop()
            restore()

        usual = {number: signal.signal(number, drain) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            restore()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def _accept(self, delivery: Delivery) -> Bursts:
        self.counts.update(delivery.counts, bursts=len(delivery.bursts))
        self._events += delivery.events
        self.now, self.epoch, self.queued = delivery.now, delivery.epoch, delivery.queued
        self.sample_rate = delivery.bursts.sample_rate
        return delivery.bursts
