# SPDX-License-Identifier: GPL-3.0-or-later
"""A short, seeded pass over the fuzzers' cases, which needs no fuzzer."""

import random

import pytest

from fuzz import parsers

CASES = [(target, seed) for target in parsers.TARGETS for seed in parsers.seeds(target)]
NAMES = [f"{case[0]}-{case[1].__name__}" for cases in parsers.TARGETS.values() for case in cases]


@pytest.mark.parametrize(("target", "seed"), CASES, ids=NAMES)
def test_a_sound_file_is_read_and_a_damaged_one_at_worst_refused(target, seed, tmp_path):
    refusal = parsers.feed(target, tmp_path, seed)
    assert refusal is None or "no annotations" in str(refusal)

    generator = random.Random(0)
    for _ in range(60):
        data = bytearray(seed)
        for _ in range(generator.randint(1, 4)):
            place = generator.randint(1, len(data))
            data[place : place + 2] = generator.randbytes(2)
        parsers.feed(target, tmp_path, bytes(data))
