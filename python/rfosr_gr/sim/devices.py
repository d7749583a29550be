# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated quadrature transmitters, such as WiFi cards, heard over several sessions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.wifi import wifi_preamble

SAMPLE_RATE = 20e6
Waveform = Literal["wifi", "qpsk"]

_OVERSAMPLING = 2  # so that what the amplifier spreads out of band does not alias
_GUARD = 32  # silent samples on each side, which take the filters' tails
_ECHOES, _ECHO_DELAY_S = 4, 50e-9


@dataclass(frozen=True)
class Device:
    """What sets one transmitter apart."""

    carrier_hz: float
    image: complex  # IQ imbalance, as the amplitude of the mirror image
    leakage: complex  # of the local oscillator
    compression: complex  # third-order: the real part is AM/AM, the imaginary AM/PM
    tilt: float  # of the baseband filter, in nepers at the band's edge
    droop: float
    settling: complex  # error of gain and phase at switch-on
    settling_s: float

    @classmethod
    def draw(cls, random: np.random.Generator, spread: float) -> "Device":
        return cls(
            carrier_hz=spread * random.normal(0, 10e3),
            image=spread * 0.02 * complex(_complex_normal(random)),
            leakage=spread * 0.02 * complex(_complex_normal(random)),
            compression=-0.02 + spread * 0.01 * complex(_complex_normal(random)),
            tilt=spread * random.normal(0, 0.05),
            droop=spread * random.normal(0, 0.05),
            settling=spread * 0.05 * complex(_complex_normal(random)),
            settling_s=random.uniform(1e-6, 5e-6),
        )

    def emit(self, baseband: np.ndarray) -> np.ndarray:
        """Pass rows of unit power through the hardware, but for its carrier offset."""
        length = baseband.shape[1] + 2 * _GUARD
        edge = 2 * np.fft.fftfreq(length)
        spectrum = np.fft.fft(np.pad(baseband, ((0, 0), (_GUARD, _GUARD))))
        wide = np.zeros((len(baseband), length * _OVERSAMPLING), complex)
        bins = np.rint(edge * length / 2).astype(int)
        wide[:, bins] = _OVERSAMPLING * spectrum * np.exp(self.tilt * edge - self.droop * edge**2)
        signal = np.fft.ifft(wide)
        time = (np.arange(wide.shape[1]) / _OVERSAMPLING - _GUARD) / SAMPLE_RATE
        is_on = (time >= 0) & (time < baseband.shape[1] / SAMPLE_RATE)
        signal += self.image * signal.conj() + self.leakage * is_on
        cubic = self.compression * np.abs(signal) ** 2
        signal *= np.exp(cubic + is_on * self.settling * np.exp(-np.abs(time) / self.settling_s))
        return np.fft.ifft(np.fft.fft(signal)[:, bins]) / _OVERSAMPLING


def device_bursts(
    devices: int,
    sessions: int,
    bursts_per_session: int,
    seed: int = 0,
    waveform: Waveform = "wifi",
    length: int = 640,
    snr_db: tuple[float, float] = (15, 30),
    spread: float = 1.0,
    echo: float = 0.3,
) -> Bursts:
    """Bursts with `identity`, `group` (the session) and `snr_db`, and random payloads.

    Every session has its own multipath, whose amplitude beside the direct path is `echo`, and its
    own oscillator drift. `spread` scales how much the devices differ. A device is the same for one
    seed, whatever the other arguments but `spread`.
    """
    rows, levels = [], []
    for index in range(devices):
        device = Device.draw(np.random.default_rng([seed, index]), spread)
        for session in range(sessions):
            random = np.random.default_rng([seed, index, session + 1])
            sent = device.emit(_BASEBANDS[waveform](random, bursts_per_session, length))
            levels.append(random.uniform(*snr_db, bursts_per_session))
            rows.append(_receive(random, sent, device.carrier_hz, echo, levels[-1]))
    device_of, session_of, _ = np.indices((devices, sessions, bursts_per_session)).reshape(3, -1)
    return Bursts.from_rows(
        np.concatenate(rows),
        SAMPLE_RATE,
        identity=[f"device{index:02}" for index in device_of],
        group=[f"session{session}" for session in session_of],
        snr_db=np.concatenate(levels),
    )


def with_silence(bursts: Bursts, gap: int = 2000, seed: int = 0) -> np.ndarray:
    """The bursts as one stream of samples, with faint noise before, between and after them."""
    rows = np.pad(bursts.padded(bursts.lengths.max()), ((0, 1), (gap, 0)))
    noise = 0.01 * bursts.samples.std() * _complex_normal(np.random.default_rng(seed), rows.size)
    return (rows.ravel() + noise).astype(np.complex64)


def _receive(
    random: np.random.Generator,
    sent: np.ndarray,
    carrier_hz: float,
    echo: float,
    snr_db: np.ndarray,
) -> np.ndarray:
    count, length = sent.shape
    frequency = np.fft.fftfreq(length, 1 / SAMPLE_RATE)
    delays = random.exponential(_ECHO_DELAY_S, (_ECHOES, 1))
    gains = _complex_normal(random, _ECHOES) + 0.2 * _complex_normal(random, (count, _ECHOES))
    channel = 1 + echo / np.sqrt(_ECHOES) * gains @ np.exp(-2j * np.pi * delays * frequency)
    timing = random.uniform(-1.5, 1.5, (count, 1)) / SAMPLE_RATE
    signal = np.fft.ifft(np.fft.fft(sent) * channel * np.exp(-2j * np.pi * timing * frequency))

    carrier = carrier_hz + random.normal(0, 1.5e3) + random.normal(0, 200, (count, 1))
    phase = 2 * np.pi * (carrier * np.arange(length) / SAMPLE_RATE + random.random((count, 1)))
    signal *= np.exp(1j * (phase + random.normal(0, 0.002, sent.shape).cumsum(axis=1)))
    signal += 10 ** (-snr_db[:, None] / 20) * _complex_normal(random, sent.shape)
    level = 0.1 * 10 ** ((random.normal(0, 3) + random.normal(0, 1, (count, 1))) / 20)
    return (level * signal[:, _GUARD:-_GUARD]).astype(np.complex64)


def _wifi(random: np.random.Generator, count: int, length: int) -> np.ndarray:
    """The 802.11a preamble, then QPSK on the 52 subcarriers."""
    subcarriers = np.zeros((count, length // 80 + 1, 64), complex)
    subcarriers[..., np.r_[1:27, -26:0]] = _qpsk_symbols(random, (*subcarriers.shape[:2], 52))
    symbols = np.fft.ifft(subcarriers) * 64 / np.sqrt(52)
    payload = np.concatenate([symbols[..., -16:], symbols], axis=2).reshape(count, -1)
    return np.hstack([np.tile(wifi_preamble(SAMPLE_RATE), (count, 1)), payload])[:, :length]


def _qpsk(random: np.random.Generator, count: int, length: int) -> np.ndarray:
    """One carrier at four samples a symbol, with no preamble."""
    impulses = np.zeros((count, length), complex)
    impulses[:, ::4] = _qpsk_symbols(random, impulses[:, ::4].shape)
    roll_off = np.clip(8 * np.abs(np.fft.fftfreq(length)) - 0.5, 0, 1)
    return 4 * np.fft.ifft(np.fft.fft(impulses) * np.cos(np.pi / 2 * roll_off))


_BASEBANDS = {"wifi": _wifi, "qpsk": _qpsk}


def _qpsk_symbols(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return np.exp(0.5j * np.pi * (random.integers(4, size=shape) + 0.5))


def _complex_normal(random: np.random.Generator, shape: int | tuple[int, ...] = ()) -> np.ndarray:
    return (random.normal(size=shape) + 1j * random.normal(size=shape)) / np.sqrt(2)
