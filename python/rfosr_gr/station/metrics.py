# SPDX-License-Identifier: GPL-3.0-or-later
"""Prometheus metrics. No label holds an address, so a flood of them adds no series."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rfosr_gr.core import keys
from rfosr_gr.station.source import RECEIVING, REPLAYING
from rfosr_gr.station.status import Status

_TOTALS = {
    "samples": "Samples received.",
    "lost_samples": "Samples missing in gaps.",
    "gaps": "Overflows, retunes and outages.",
    "bursts": "Bursts taken in.",
    "dropped": "Bursts shed because the station was behind.",
    "clipped": "Bursts that were clipped.",
}
_VERDICTS = (keys.LEARNING, keys.CONSISTENT, keys.ABNORMAL, keys.UNRELIABLE)
_KINDS = (keys.TAKEOVER, keys.SHARED_TRANSMITTER, keys.UNKNOWN_TRANSMITTER)


class Metrics(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._status
        health = status.station.health.snapshot()
        for name, meaning in _TOTALS.items():
            yield CounterMetricFamily(f"rfosr_{name}", meaning, health[name])
        for name, label, values, counts in (
            ("verdicts", "verdict", _VERDICTS, status.verdicts),
            ("alarms", "kind", _KINDS, status.station.alarms),
        ):
            family = CounterMetricFamily(f"rfosr_{name}", f"Count by {label}.", labels=[label])
            for value in values:
                family.add_metric([value], counts[value])
            yield family
        is_up = health["state"] in (RECEIVING, REPLAYING)
        open_alarms = sum(incident.cleared_t is None for incident in status.incidents.values())
        yield GaugeMetricFamily("rfosr_receiving", "1 while samples arrive.", is_up)
        yield GaugeMetricFamily("rfosr_open_alarms", "Alarms with no all-clear yet.", open_alarms)
        yield GaugeMetricFamily("rfosr_tracks", "Transmitters heard lately.", len(status.tracks))
        yield GaugeMetricFamily("rfosr_queued_bursts", "Bursts that wait.", health["queued"])
