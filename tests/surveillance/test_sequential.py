# SPDX-License-Identifier: GPL-3.0-or-later
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.sequential import Cusum, Observations, bernoulli_evidence, expected_delay
from rfosr_gr.stages.alarms import METHODS, AlarmDetector


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-3, 3) | st.just(math.nan)), min_size=1))
def test_the_kernel_agrees_with_page_s_recursion(observations):
    plain, expected = [[0.0, 0.0] for _ in range(3)], []
    for t, (stream, evidence) in enumerate(observations):
        statistic, onset = plain[stream]
        if not math.isnan(evidence):
            plain[stream] = [min(max(statistic + evidence, 0), 6), onset if statistic else t]
        expected.append(plain[stream])
    streams, values = map(np.array, zip(*observations, strict=True))
    test = Cusum(4)
    states = [test.new_state() for _ in range(3)]
    seen = Observations(streams, values, np.arange(len(values)), np.full(len(values), 4))
    trace = test.update(states, seen)
    assert trace.tolist() == expected
    assert states == plain


@pytest.mark.parametrize(
    ("tpr", "fpr", "threshold"), [(0.65, 0.4, 2), (0.9, 0.4, 20), (0.95, 0.2, 10)]
)
def test_the_expected_delay_is_the_measured_one(tpr, fpr, threshold):
    runs = bernoulli_evidence(np.random.default_rng(0).random((3000, 300)) < tpr, tpr, fpr)
    delay = np.mean([Cusum(threshold).first_alarm(run) + 1 for run in runs])
    assert expected_delay(threshold, tpr, fpr) == pytest.approx(delay, rel=0.04)


@pytest.mark.parametrize("per_identity", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_rings_and_clears_for_an_unknown_transmitter(method, per_identity):
    verdicts = ["consistent"] * 100 + ["abnormal", "unreliable"] * 60 + ["consistent"] * 100
    columns = {"verdict": verdicts, "t": np.arange(320) / 10, "identity": ["sensor"] * 320}
    bursts = Bursts.from_rows(np.zeros((320, 1)), 1e6, **columns)
    alarm, all_clear = AlarmDetector(method=method, per_identity=per_identity).process(bursts)
    assert (alarm["kind"], alarm["ids"]) == ("unknown_transmitter", ["sensor"])
    assert 10 <= alarm["onset"] < alarm["t"] < 22 < all_clear["t"]
    assert np.array_equal(
        bursts["alarm"], (bursts["t"] >= alarm["t"]) & (bursts["t"] < all_clear["t"])
    )


@pytest.mark.parametrize(("evidence", "alarms"), [([-0.4] * 4 + [0.5] + [-0.4] * 70, 1), ([3], 2)])
def test_after_a_silence_only_fresh_evidence_rings_again(evidence, alarms):
    times = np.r_[np.arange(20), 100 + np.arange(len(evidence))]
    columns = {"verdict": ["abnormal"] * len(times), "evidence": [3] * 20 + evidence, "t": times}
    events = AlarmDetector().process(Bursts.from_rows(np.zeros((len(times), 1)), 1e6, **columns))
    assert [event["event"] for event in events] == ["alarm", "all_clear", "alarm"][: alarms + 1]


@pytest.mark.parametrize(
    "settings", [{"alarms_per_day": 0}, {"method": "guess"}, {"threshold": -1}, {"tpr": 0.1}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        AlarmDetector(**settings)
