# SPDX-License-Identifier: GPL-3.0-or-later
"""Alarms by MQTT, from a thread with a bounded queue, so that a dead broker stalls nothing."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import Event
from rfosr_gr.io.events import to_json

_PUBLISHED = ("alarm", "alarm_update", "all_clear", "receiver_change", "radio")
_USUAL_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MAX_QUEUED = 1000
_LAST_WAIT_S = 3.0


class MqttPublisher:
    """Publishes each event under `TOPIC/EVENT`. `notify` is told of trouble, from any thread."""

    def __init__(self, url: str, notify: Callable[[str], None]) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            port = parts.port or _USUAL_PORTS[parts.scheme]
            self._topic = unquote(parts.path).strip("/") or "rfosr"
            if not parts.hostname or "+" in self._topic or "#" in url + self._topic:
                raise ValueError
        except (ValueError, KeyError):
            raise InputError("write the broker as mqtt[s]://[USER@]HOST[:PORT][/TOPIC]") from None
        self._broker = f"the MQTT broker at {parts.hostname} port {port}"
        self._notify = notify
        self._trouble = ""
        self._acknowledged = threading.Condition()
        self._unacknowledged = 0

        client = self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        if parts.username:
            password = unquote(parts.password or "") or os.environ.get("RFOSR_MQTT_PASSWORD")
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.max_queued_messages_set(_MAX_QUEUED)
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._complain("cannot be reached")
        client.on_publish = lambda *_: self._count(-1)
        client.connect_async(parts.hostname, port)
        client.loop_start()

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        for event in events:
            if event["event"] in _PUBLISHED:
                sent = self._client.publish(
                    f"{self._topic}/{event['event']}", to_json(event), qos=1
                )
                if sent.rc != mqtt.MQTT_ERR_QUEUE_SIZE:
                    self._count(1)

    def close(self) -> None:
        with self._acknowledged:
            if not self._acknowledged.wait_for(lambda: self._unacknowledged <= 0, _LAST_WAIT_S):
                self._notify(f"{self._unacknowledged} events did not reach {self._broker}")
        self._client.disconnect()
        self._client.loop_stop()

    def _count(self, change: int) -> None:
        with self._acknowledged:
            self._unacknowledged += change
            self._acknowledged.notify()

    def _on_connect(self, client: Any, userdata: Any, flags: Any, reason: Any, *_: Any) -> None:
        if reason.is_failure:
            self._complain(f"refuses us: {reason}")
        else:
            self._trouble = ""

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._notify(f"{self._broker} {trouble}; alarms wait for it")
