# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S signals made the plain way, with none of the simulator's code."""

import numpy as np

from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.core.bursts import Bursts

GENERATOR = 0x1FFF409


def remainder(frame):
    value = int.from_bytes(frame)
    for bit in range(8 * len(frame) - 1, 23, -1):
        if value >> bit & 1:
            value ^= GENERATOR << bit - 24
    return value


def framed(body, overlay=0):
    return body + (remainder(body + bytes(3)) ^ overlay).to_bytes(3)


def squitter(address, rng, header=0x8D):
    return framed(bytes([header]) + address.to_bytes(3) + rng.bytes(7))


def waveform(frame, rate, rng, delay=0.0, carrier=0.0, coherent=True, width=0.5e-6):
    """130 µs of unit pulses, averaged over each sample, that start `delay` seconds in."""
    bits = np.unpackbits(np.frombuffer(frame, np.uint8)).astype(int)
    starts = delay + 0.5e-6 * np.r_[0, 2, 7, 9, 17 + 2 * np.arange(len(bits)) - bits]
    t = (np.arange(round(130e-6 * rate) * 16) - 7.5) / (16 * rate)
    fine, phase, last_end = np.zeros(len(t), complex), rng.uniform(0, 7), -1
    for start in starts:
        if not coherent and start - last_end > 0.25e-6:
            phase = rng.uniform(0, 7)
        fine[(t >= start) & (t < start + width)] = np.exp(1j * phase)
        last_end = start + 0.5e-6
    return (fine * np.exp(2j * np.pi * carrier * t)).reshape(-1, 16).mean(axis=1)


def noise(count, rng, level=0.01):
    return (level / np.sqrt(2) * rng.standard_normal(2 * count)).astype("f4").view("c8")


def lay(samples, wave, at):
    samples[at : at + len(wave)] += wave[: len(samples) - at].astype("c8")


def joined(batches):
    batches = [batch for batch in batches if len(batch)]
    return Bursts.join(batches) if batches else Bursts.from_rows([], 0)


def find(samples, rate, chunk=1 << 30):
    finder = ModeSFinder(rate)
    batches = [finder.push(samples[at : at + chunk]) for at in range(0, len(samples), chunk)]
    return joined([*batches, finder.flush()])


def read_cu8(path):
    return ((np.fromfile(path, np.uint8).astype("f4") - 127.5) / 127.5).view("c8")
