# SPDX-License-Identifier: GPL-3.0-or-later
from types import SimpleNamespace

import numpy as np
import pytest

from rfosr_gr.sim.devices import device_bursts


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    pytest.importorskip("torch").set_num_threads(1)


@pytest.fixture(scope="session")
def cards():
    """Six known WiFi cards and five others; the last of four sessions is for tests."""
    bursts = device_bursts(11, 4, 25, seed=7, spread=2)
    is_known, is_late = bursts["identity"] < "device06", bursts["group"] == "session3"
    return SimpleNamespace(
        training=bursts.take(is_known & ~is_late),
        others=bursts.take(~is_known & ~is_late),
        test=bursts.take(is_late),
    )


@pytest.fixture(scope="session")
def card_model(cards):
    from rfosr_gr.train.fit import train_model
    from rfosr_gr.train.recipe import Recipe

    return train_model(cards.training, Recipe())


@pytest.fixture(scope="session")
def few_bursts():
    return device_bursts(3, 3, 8, seed=1, length=400, spread=5, echo=0.03)


@pytest.fixture
def saved(tmp_path):
    def save(bursts, name="bursts.npz"):
        np.savez(
            tmp_path / name,
            iq=bursts.padded(bursts.lengths.max()),
            label=bursts["identity"].astype(str),
            group=bursts["group"].astype(str),
            sample_rate=bursts.sample_rate,
        )
        return tmp_path / name

    return save
