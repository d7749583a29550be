# SPDX-License-Identifier: GPL-3.0-or-later
"""The facts that stages add to a burst. A name is both a batch column and a PDU key."""

from typing import Any, NamedTuple

import numpy as np

Event = dict[str, Any]
"""A record for the event log. It has `event` and `t`, and can be written as JSON."""


class Key(NamedTuple):
    """How a column is held, and the value of a burst that lacks it."""

    dtype: Any
    missing: Any
    is_vector: bool = False


TEXT = Key(object, "")
FLAG = Key(np.bool_, False)
REAL = Key(np.float64, np.nan)
COUNT = Key(np.int64, 0)
VECTOR = Key(np.float32, np.nan, is_vector=True)

KEYS = {
    # From the slicer, or from the user's own demodulator.
    "t": REAL,  # seconds since the first sample
    "pdu_num": COUNT,
    "start_offset": COUNT,  # index in the stream of the burst's first sample
    "center_frequency": REAL,  # where the radio was tuned, in Hz
    "identity": TEXT,  # who the burst claims to be
    "frame": Key(object, b""),  # demodulated bytes
    "pwr_db": REAL,  # relative to full scale
    "snr_db": REAL,
    "corrected": COUNT,  # bits
    "overlapped": FLAG,
    "clipped": FLAG,
    "cut_short": FLAG,
    "group": TEXT,  # in a data set: the flight, day, position or receiver
    # From the classifier.
    "embedding": VECTOR,
    "spread": REAL,  # expected cosine distance from the transmitter's own fingerprint
    "measurements": VECTOR,
    "scores": VECTOR,
    "label": TEXT,  # the best class
    "model_id": COUNT,  # in a flowgraph: which network made the embedding
    # From the abnormality detector.
    "track": TEXT,  # the gallery entry that the burst was held against
    "verdict": TEXT,
    "distance": REAL,
    "evidence": REAL,  # log-likelihood ratio, in nats
    "findings": TEXT,  # seldom present: a JSON list of events, for the CUSUM detector
    # From the CUSUM detector.
    "statistic": REAL,
    "alarm": FLAG,
    "events": Key(object, b""),  # in a flowgraph: a JSON list of the events that the burst raised
}

LEARNING, CONSISTENT, ABNORMAL, UNRELIABLE = "learning", "consistent", "abnormal", "unreliable"
TAKEOVER, SHARED_TRANSMITTER, UNKNOWN_TRANSMITTER = (
    "takeover",
    "shared_transmitter",
    "unknown_transmitter",
)
