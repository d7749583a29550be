# SPDX-License-Identifier: GPL-3.0-or-later
"""Questions about all tracks at once: does one radio send several, and has the receiver changed?"""

import math
from typing import NamedTuple

import numpy as np

from rfosr_gr.core.track import Track, distance_between

_MAX_COMPARED = 1024
_MIN_GROUP = 3
_NOISE_MARGIN = 3.0  # on the distance that noise alone leaves between two centroids
_BIAS_SHARE = 0.12  # of a burst's distance, which averaging does not remove
_NAMING_MARGIN = 2.0
_VISIT_S = 900.0  # how long an aircraft typically stays in view
_CLUSTERING = 10.0  # transponders of one make resemble each other more than chance has it

_RECENT_S = 3.0
_MOST_TRACKS = 0.7
_LEAST_RETUNE_KHZ = 3.0  # below this, Doppler and warm-up could agree by chance


class Group(NamedTuple):
    tracks: list[Track]
    chance_per_day: float  # how often unrelated transmitters would look as alike at this site


def shared_transmitters(tracks: list[Track]) -> list[Group]:
    """Groups of tracks whose fingerprints differ no more than one transmitter's would."""
    tracks = tracks[-_MAX_COMPARED:]
    prints = [(track.current, track.current.weights.argmax()) for track in tracks if track.current]
    if len(prints) < _MIN_GROUP:
        return []
    centroids = np.array([each.centroids[main] for each, main in prints])
    weights = np.array([each.weights[main] for each, main in prints])
    typical = np.array([track.typical_distance for track in tracks], np.float32)
    slack = typical * (_NOISE_MARGIN / weights + _BIAS_SHARE)
    # The tighter track sets the limit, so that one vague track does not match everything.
    apart = (1 - centroids @ centroids.T) / (2 * np.minimum(slack, slack[:, None]))
    is_alike = apart < 1
    np.fill_diagonal(is_alike, True)

    groups: list[np.ndarray] = []
    while (degrees := is_alike.sum(axis=1)).max() >= _MIN_GROUP:
        members = np.flatnonzero(is_alike[degrees.argmax()])
        core = members[is_alike[np.ix_(members, members)].mean(axis=1) > 0.7]
        if len(core) >= _MIN_GROUP:
            groups.append(core)
        is_alike[members] = is_alike[:, members] = False

    sizes = [len(group) for group in groups]
    loose_pairs = int(is_alike.sum() - is_alike.trace()) // 2
    found = []
    for group in groups:
        others = len(tracks) - len(group)
        # Larger groups are taken for real; the rest show how often tracks match by chance.
        chance_pairs = loose_pairs + sum(size for size in sizes if size < len(group))
        pair_chance = (chance_pairs + 0.3) / (math.comb(others, 2) + 500)
        chance = _groups_per_day(len(tracks), len(group), pair_chance)
        # The chance rests on the closest members; those nearly as close are named with them.
        named = np.median(apart[group], axis=0) < _NAMING_MARGIN
        named[group] = True
        found.append(Group([tracks[index] for index in np.flatnonzero(named)], chance))
    return found


def _groups_per_day(tracks: int, size: int, pair_chance: float) -> float:
    arrivals = tracks * 86400 / _VISIT_S
    log_chance = math.log(math.comb(tracks - 1, size - 1)) + (size - 1) * math.log(pair_chance)
    return _CLUSTERING * arrivals * math.exp(min(log_chance, 0))


def has_receiver_changed(suspect: Track, tracks: list[Track], has_carrier: bool) -> bool:
    """Whether the tracks heard of late have moved with this one, but not into one transmitter.

    With `has_carrier`, the first measurement is the carrier offset in kHz.
    """
    prints = [
        (track.current, track.challenger)
        for track in tracks
        if track.current
        and track.challenger
        and suspect.last_seen - track.suspect_since < _RECENT_S
    ]
    if len(prints) >= 2:
        challengers = np.array([challenger.centroids[0] for _, challenger in prints])
        apart = (1 - challengers @ challengers.T)[np.triu_indices(len(prints), 1)]
        moved = [distance_between(current, challenger) for current, challenger in prints]
        if np.median(apart) < np.median(moved) / 2:
            return False
    if len(prints) >= max(_MIN_GROUP, _MOST_TRACKS * len(tracks)):
        return True
    return has_carrier and _has_retuned(tracks)


def _has_retuned(tracks: list[Track]) -> bool:
    """A retune may be too small to make every track suspect, but each steady one shows it."""
    shifts = np.array([track.shifts(track.latest)[0] for track in tracks])
    scatters = np.array([track.scatter[0] for track in tracks])
    common = np.median(shifts[scatters <= np.median(scatters)])
    is_steady = scatters < abs(common) / 4
    agree = is_steady & (np.abs(shifts - common) < 0.15 * abs(common) + 2 * scatters)
    return bool(
        abs(common) > _LEAST_RETUNE_KHZ and agree.sum() >= max(2, _MOST_TRACKS * is_steady.sum())
    )
