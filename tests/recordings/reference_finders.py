# SPDX-License-Identifier: GPL-3.0-or-later
"""The finders' rules in plain double precision, on a whole signal at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BLOCK, FLOOR_BLOCKS = 16, 256


def level_of(block, dc):
    return min(np.mean(abs(block) ** 2), np.mean(abs(block - dc) ** 2))


def floor_of(blocks):
    powers = np.mean(abs(blocks) ** 2, axis=1)
    dc = blocks[powers <= np.sort(powers)[len(blocks) // 10]].mean()
    levels = np.sort([level_of(block, dc) for block in blocks])
    return levels[levels <= 3 * levels[len(blocks) // 10]].mean(), dc


def onset_in(samples, level, floor):
    divide = min(np.sqrt(level * floor), 8 * floor)
    gains = np.cumsum((np.minimum(abs(samples) ** 2, 4 * divide) - divide)[::-1])
    return len(samples) - 1 - gains.argmax() if gains.max() > 0 else len(samples) - BLOCK


def energy_bursts(samples, on, off, max_gap, min_length):
    """The onset, end and mean power of each burst, where none is too long or cut off."""
    samples = samples.astype(complex)
    blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    floor, dc = floor_of(blocks[:FLOOR_BLOCKS])
    bursts, in_pulse = [], False
    for index, block in enumerate(blocks):
        start, level = index * BLOCK, level_of(block, dc)
        in_pulse = level > floor * (off if in_pulse else on)
        if not in_pulse:
            pace = 1 / 8 if level < floor / 8 else 1 / FLOOR_BLOCKS
            floor, dc = floor + pace * (level - floor), dc + pace * (block.mean() - dc)
            continue
        last_end = bursts[-1]["end"] if bursts else 0
        if not bursts or start - last_end > max_gap:
            first = max(start - 2 * BLOCK, last_end)
            onset = first + onset_in(samples[first : start + BLOCK] - dc, level, floor)
            bursts.append({"onset": onset, "levels": []})
        bursts[-1]["end"] = start + BLOCK
        bursts[-1]["levels"].append(level)
    long_enough = [burst for burst in bursts if BLOCK * len(burst["levels"]) >= min_length]
    return [(burst["onset"], burst["end"], np.mean(burst["levels"])) for burst in long_enough]


def preamble_places(samples, template, segment, threshold):
    windows = sliding_window_view(samples.astype(complex), len(template))
    amplitude, is_alive = 0, True
    for end in range(segment, len(template) + segment, segment):
        part = slice(end - segment, end)
        amplitude = amplitude + abs(windows[:, part] @ template[part].conj())
        energy = np.sum(abs(windows[:, :end]) ** 2, axis=1) * np.sum(abs(template[:end]) ** 2)
        scores = amplitude**2 / energy
        is_alive &= scores >= threshold / 2
    places = []
    for place in np.flatnonzero(is_alive & (scores >= threshold)):
        if not places or place >= places[-1] + len(template):
            places.append(place)
        elif scores[place] > scores[places[-1]]:
            places[-1] = place
    return places
