# SPDX-License-Identifier: GPL-3.0-or-later
"""How the receiver is doing lately, and the warnings that an operator should see."""

from collections import Counter, deque
from typing import Any

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.station.source import RECEIVING, Source

_WINDOW_S = 10
_CLIPPING_SHARE, _CLIPPING_BURSTS = 0.1, 10
_QUIET_S = 60.0
_REPEAT_S = {"overload": 10.0, "clipping": 600.0, "quiet": 3600.0}


class Health:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._clipped = 0
        self._last_burst_t = 0.0
        self._totals: deque[tuple[float, Counter[str]]] = deque([(0.0, Counter())])
        self._warned: dict[str, float] = {}
        self._lately: Counter[str] = Counter()
        self._bursts_per_s = 0.0

    def observe(self, bursts: Bursts) -> None:
        source = self._source
        if bursts:
            self._clipped += int(bursts["clipped"].sum())
            self._last_burst_t = source.now
        if source.now - self._totals[-1][0] < 1:
            return
        totals = source.counts + Counter(clipped=self._clipped)
        self._totals.append((source.now, totals))
        while source.now - self._totals[1][0] >= _WINDOW_S:
            self._totals.popleft()
        since, earlier = self._totals[0]
        self._lately = totals - earlier
        self._bursts_per_s = self._lately["bursts"] / (source.now - since)
        if source.is_live:
            self._warn()

    def troubles(self) -> dict[str, str]:
        """What is wrong now, and what to do about it."""
        lately, found = self._lately, {}
        if lately["dropped"]:
            found["overload"] = (
                f"the station is behind the radio and shed {lately['dropped']} bursts in "
                f"{_WINDOW_S} s; lower --rate, or free a core"
            )
        if lately["clipped"] >= max(_CLIPPING_SHARE * lately["bursts"], _CLIPPING_BURSTS):
            share = lately["clipped"] / lately["bursts"]
            found["clipping"] = f"{share:.0%} of bursts are clipped; lower the gain"
        if self._source.state == RECEIVING and self._source.now - self._last_burst_t > _QUIET_S:
            found["quiet"] = "no burst for a minute; check the antenna, the gain and the frequency"
        return found

    def snapshot(self) -> dict[str, Any]:
        source = self._source
        totals = ("samples", "bursts", "dropped", "gaps", "lost_samples")
        return {
            "source": source.name,
            "state": source.state,
            "now": source.now,
            "epoch": source.epoch.unix() if source.epoch else None,
            "sample_rate": source.sample_rate,
            "settings": source.settings,
            "queued": source.queued,
            "bursts_per_s": self._bursts_per_s,
            "clipped": self._clipped,
            "recent_gaps": self._lately["gaps"],
            "troubles": self.troubles(),
            **{name: source.counts[name] for name in totals},
        }

    def _warn(self) -> None:
        now = self._source.now
        for trouble, text in self.troubles().items():
            if trouble not in self._warned or now - self._warned[trouble] >= _REPEAT_S[trouble]:
                self._warned[trouble] = now
                self._source.report("notice", trouble=trouble, text=text)
