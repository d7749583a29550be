# SPDX-License-Identifier: GPL-3.0-or-later
"""Questions about all tracks at once: does one radio send several, and has the receiver changed?"""

import math
from typing import NamedTuple

import numpy as np

from rfosr_gr.core.track import Track

_MAX_COMPARED = 1024
_MIN_GROUP = 3
_NOISE_MARGIN = 3.0  # on the distance that noise alone leaves between two centroids
_BIAS_SHARE = 0.12  # of a burst's distance, which averaging does not remove
_VISIT_S = 900.0  # how long an aircraft typically stays in view
_CLUSTERING = 10.0  # transponders of one make resemble each other more than chance has it

_RECENT_S = 3.0
_MOST_TRACKS, _MANY_TRACKS = 0.7, 0.2


class Group(NamedTuple):
    tracks: list[Track]
    chance_per_day: float  # how often unrelated transmitters would look as alike at this site


def shared_transmitters(tracks: list[Track]) -> list[Group]:
    """Groups of tracks whose fingerprints differ no more than one transmitter's would."""
    tracks = tracks[-_MAX_COMPARED:]
    prints = [(track.current, track.current.main) for track in tracks if track.current]
    if len(prints) < _MIN_GROUP:
        return []
    centroids = np.array([each.centroids[main] for each, main in prints])
    weights = np.array([each.weights[main] for each, main in prints])
    typical = np.array([track.typical_distance for track in tracks], np.float32)
    slack = typical * (_NOISE_MARGIN / weights + _BIAS_SHARE)
    # The tighter track sets the limit, so that one vague track does not match everything.
    is_alike = 1 - centroids @ centroids.T < 2 * np.minimum(slack, slack[:, None])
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
        found.append(Group([tracks[index] for index in group], chance))
    return found


def _groups_per_day(tracks: int, size: int, pair_chance: float) -> float:
    arrivals = tracks * 86400 / _VISIT_S
    log_chance = math.log(math.comb(tracks - 1, size - 1)) + (size - 1) * math.log(pair_chance)
    return _CLUSTERING * arrivals * math.exp(min(log_chance, 0))


def has_receiver_changed(tracks: list[Track], now: float, has_carrier: bool) -> bool:
    """Whether the tracks heard of late have turned together, but not into one transmitter.

    With `has_carrier`, the first measurement is the carrier offset.
    """
    turned = [
        (track, track.challenger)
        for track in tracks
        if track.challenger and now - track.suspect_since < _RECENT_S
    ]
    if len(turned) < max(_MIN_GROUP, _MANY_TRACKS * len(tracks)):
        return False
    challengers = np.array([challenger.centroids[0] for _, challenger in turned])
    apart = (1 - challengers @ challengers.T)[np.triu_indices(len(turned), 1)]
    if np.median(apart) < 6 * np.median([track.typical_distance for track, _ in turned]):
        return False
    if len(turned) >= _MOST_TRACKS * len(tracks):
        return True
    # A small retune shows only on the steadier transponders, but by the same amount on each.
    shifts = np.array([track.shifts()[0] if has_carrier else np.nan for track, _ in turned])
    common = np.median(shifts)
    return bool(
        (np.abs(shifts - common) < 0.2 * abs(common)).sum() >= max(_MIN_GROUP, 0.7 * len(shifts))
    )
