# SPDX-License-Identifier: GPL-3.0-or-later
"""A sky over one receiver, with or without an attack, and its ground truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from rfosr_gr.adsb.finder import ModeSFinder, check_rate
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Chunk
from rfosr_gr.core.errors import InputError
from rfosr_gr.sim import air, flights, transponders
from rfosr_gr.sim.channel import Links, Receiver
from rfosr_gr.sim.flights import Flight
from rfosr_gr.sim.traffic import Transmissions, Voice, transmissions

ATTACKS = ("sdr", "tuned_sdr", "transponder", "replay", "ghosts")
TRUTH_VERSION = 1
MAX_TRANSMITTERS = 20_000

_LEAD_S, _ROW_S = 2e-6, 126e-6  # a rendered burst, with room for the filter's and the echoes' tails
_LONGEST_PAUSE_S = 220e-6  # from one burst's start to the next, once the silence is cut
_RETUNE_HZ = 40e3


@dataclass
class Scene:
    """The same settings always give the same samples."""

    duration: float = 10.0
    aircraft: int = 20  # in view at once
    sample_rate: float = 8e6
    seed: int = 0
    snr_db: tuple[float, float] = (15, 30)  # of a pulse, in 2.4 MHz
    attack: str | None = None
    alongside: bool = False  # the victim carries on transmitting
    attack_at: float | None = None  # half way, by default
    victims: int = 1  # each has a spoofer of its own
    ghosts: int = 5
    replies_per_s: float = 0.0  # for each aircraft
    mode_ac_per_s: float = 0.0  # for the whole sky
    relayed: int = 0  # addresses that a TIS-B ground station sends
    visit_s: float | None = None  # after which a new aircraft takes each one's place
    retune_at: float | None = None
    receiver: Receiver | None = None

    def __post_init__(self) -> None:
        self._check()
        self.receiver = self.receiver or Receiver(self.sample_rate)
        self._onset = self.duration / 2 if self.attack_at is None else self.attack_at
        rng = self._rng(0)
        self._addresses = iter((rng.choice(0xFFFFFE, 2 * MAX_TRANSMITTERS, False) + 1).tolist())
        self.voices = self._honest_voices(rng)
        hardware = [transponders.draw(rng, len(self.voices))]
        flying = len(self.voices)
        if self.attack == "ghosts":
            hardware.append(transponders.draw(rng, 1, transponders.SDR))
            self._add_fleet(rng, flying, self.ghosts, self._onset, is_attacker=True)
        elif self.attack:
            hardware.append(self._add_spoofers(rng, hardware[0]))
        if self.relayed:
            self._add_fleet(rng, sum(map(len, hardware)), self.relayed, 0, is_attacker=False)
            hardware.append(transponders.draw(rng, 1, transponders.LOCKED))
        self.transmitters = np.concatenate(hardware).view(np.recarray)
        count = len(self.transmitters)
        links = Links(rng, count, is_moving=np.arange(count) < flying)
        self._air = air.Air(self.transmitters, links, self.receiver)
        self._senders = np.array([voice.sender for voice in self.voices], int)
        self._snr_db = np.array([voice.snr_db for voice in self.voices])

    def chunks(self) -> Iterator[Chunk]:
        """Every sample of the scene."""
        rng, rate, receiver = self._rng(2), self.sample_rate, self._air.receiver
        length, total = self._row_length, round(self.duration * rate)
        block, tail, done = round(0.1 * rate), np.zeros(length, np.complex64), 0
        for sent in self._transmissions():
            places = np.maximum(sent.t - _LEAD_S, 0) * rate
            rows = self._render(rng, sent, sent.t - places.astype(int) / rate)
            end = min(round(done + rate), total)
            for first in range(done, end, block):
                count = min(block, end - first)
                signal = np.zeros(count + length, np.complex64)
                signal[:length] = tail
                # A burst whose lead begins in the second before loses only that silent lead.
                here = (np.maximum(places, done) >= first) & (places < first + count)
                _lay(signal, rows[here], places[here].astype(int) - first)
                self._add_mode_ac(rng, signal, count, first / rate)
                tail = signal[count:]
                yield Chunk(receiver.digitise(signal[:count] + receiver.noise(rng, (count,))))
            done = end

    def bursts(self) -> Iterator[Bursts]:
        """What the slicer finds once the silence between bursts is cut out, at their true times."""
        rng, rate, receiver = self._rng(2), self.sample_rate, self._air.receiver
        finder, found = ModeSFinder(rate), 0
        for sent in self._transmissions():
            if not len(sent.t):
                continue
            starts = np.cumsum(np.minimum(np.diff(sent.t, prepend=-1), _LONGEST_PAUSE_S))
            places = ((starts - _LEAD_S) * rate).astype(int)
            signal = receiver.noise(rng, (places[-1] + 2 * self._row_length,))
            _lay(signal, self._render(rng, sent, starts - places / rate), places)
            for bursts in (finder.push(receiver.digitise(signal)), finder.flush()):
                if len(bursts):
                    nearest = np.searchsorted(starts, bursts["t"] + _LEAD_S) - 1
                    bursts["t"] = bursts["t"] + (sent.t - starts)[nearest]
                    bursts["pdu_num"] = found + np.arange(len(bursts))
                    found += len(bursts)
                    yield bursts

    def truth(self) -> dict[str, Any]:
        identities = [f"{voice.flight.address:06X}" for voice in self.voices]
        is_attacker = [voice.is_attacker for voice in self.voices]
        attacked = [name for name, is_so in zip(identities, is_attacker, strict=True) if is_so]
        attack = {
            "kind": self.attack,
            "ids": attacked,
            "onset": self._onset,
            "alongside": self.alongside,
        }
        frames = [
            {
                "t": t,
                "frame": frame.hex().upper(),
                "id": identities[voice],
                "spoofed": is_attacker[voice],
            }
            for sent in self._transmissions()
            for t, voice, frame in zip(
                sent.t.tolist(), sent.voices.tolist(), sent.frames, strict=True
            )
        ]
        return {
            "format_version": TRUTH_VERSION,
            "sample_rate": self.sample_rate,
            "duration": self.duration,
            "seed": self.seed,
            "attack": attack if self.attack else None,
            "frames": frames,
        }

    def _check(self) -> None:
        check_rate(self.sample_rate)
        if not 0 < self.duration < 1e6 or self.aircraft < 0 or self.snr_db[0] > self.snr_db[1]:
            raise InputError("a scene needs a positive duration, aircraft, and a rising SNR range")
        if self.attack not in (None, *ATTACKS):
            raise InputError(f"unknown attack {self.attack!r}; choose from {', '.join(ATTACKS)}")
        if self.attack not in (None, "ghosts") and self.aircraft < self.victims:
            raise InputError("a takeover needs an aircraft to take over")
        visits = self.duration / self.visit_s + 2 if self.visit_s else 1
        if self.aircraft * visits + self.ghosts + self.relayed > MAX_TRANSMITTERS:
            raise InputError(f"a scene holds at most {MAX_TRANSMITTERS:,} aircraft")

    def _rng(self, stream: int) -> Generator:
        return np.random.default_rng([self.seed, stream])

    @property
    def _row_length(self) -> int:
        return round(_ROW_S * self.sample_rate)

    def _voice(self, rng: Generator, sender: int, begin: float, end: float) -> Voice:
        flight = Flight.draw(rng, next(self._addresses))
        return Voice(flight, sender, begin, end, rng.uniform(*self.snr_db), self.replies_per_s)

    def _honest_voices(self, rng: Generator) -> list[Voice]:
        voices: list[Voice] = []
        visit_s = self.visit_s or self.duration
        for _ in range(self.aircraft):
            first = -rng.uniform(0, visit_s) if self.visit_s else 0
            for begin in np.arange(first, self.duration, visit_s).tolist():
                voices.append(self._voice(rng, len(voices), begin, begin + visit_s))
        return voices

    def _add_fleet(
        self, rng: Generator, sender: int, count: int, begin: float, is_attacker: bool
    ) -> None:
        snr_db = rng.uniform(*self.snr_db)
        for _ in range(count):
            voice = self._voice(rng, sender, begin, self.duration)
            voice.flight.header = flights.OWN_HEADER if is_attacker else flights.TIS_B_HEADER
            self.voices.append(
                replace(voice, snr_db=snr_db, replies_per_s=0, is_attacker=is_attacker)
            )

    def _add_spoofers(self, rng: Generator, honest: np.recarray) -> np.recarray:
        present = [voice for voice in self.voices if voice.begin <= self._onset < voice.end]
        victims = present[: self.victims]
        theirs = honest[[victim.sender for victim in victims]]
        if self.attack == "replay":
            spoofers = transponders.replayed(rng, theirs)
        else:
            kind = None if self.attack == "transponder" else transponders.SDR
            spoofers = transponders.draw(rng, len(victims), kind)
        if self.attack == "tuned_sdr":
            warmed = -theirs.warm_up_hz * np.expm1(-self._onset / theirs.warm_up_s)
            spoofers.carrier_hz = theirs.carrier_hz + warmed
        for place, victim in enumerate(victims):
            # The spoofer carries the flight on from where it is, at the victim's level.
            flight = victim.flight.after(self._onset - victim.begin)
            spoofer = Voice(flight, len(honest) + place, self._onset, victim.end, victim.snr_db)
            self.voices.append(replace(spoofer, is_attacker=True))
            victim.end = victim.end if self.alongside else self._onset
        return spoofers

    def _transmissions(self) -> Iterator[Transmissions]:
        return transmissions(self._rng(1), self.voices, self.duration, step=1.0)

    def _render(self, rng: Generator, sent: Transmissions, leads_s: np.ndarray) -> np.ndarray:
        senders, links = self._senders[sent.voices], self._air.links
        antennas = rng.integers(2, size=len(senders)) * links.has_two_antennas[senders]
        snr_db = self._snr_db[sent.voices] + links.fading_db(senders, antennas, sent.t)
        # Folding at the ends of the range keeps an even spread over it.
        low, span = self.snr_db[0], self.snr_db[1] - self.snr_db[0] + 1e-9
        snr_db = low + np.abs(
            (snr_db + rng.normal(0, 1.5, len(senders)) - low + span) % (2 * span) - span
        )
        shift_hz = 0 if self.retune_at is None else _RETUNE_HZ * (sent.t > self.retune_at)
        pulses = air.mode_s_pulses(sent.frames)
        return self._air.render(
            rng, senders, antennas, sent.t, snr_db, pulses, leads_s, self._row_length, shift_hz
        )

    def _add_mode_ac(self, rng: Generator, signal: np.ndarray, count: int, t: float) -> None:
        if replies := rng.poisson(self.mode_ac_per_s * count / self.sample_rate):
            senders = rng.integers(len(self.transmitters), size=replies)
            snr_db = rng.uniform(*self.snr_db, replies)
            leads_s = _LEAD_S * (1 + rng.random(replies))
            pulses, length = air.mode_ac_pulses(rng, replies), self._row_length // 4
            times = np.full(replies, t)
            rows = self._air.render(
                rng, senders, 0 * senders, times, snr_db, pulses, leads_s, length
            )
            _lay(signal, rows, rng.integers(count, size=replies))


def _lay(signal: np.ndarray, rows: np.ndarray, places: np.ndarray) -> None:
    for row, place in zip(rows, places.tolist(), strict=True):
        signal[max(place, 0) : place + len(row)] += row[max(-place, 0) :]
