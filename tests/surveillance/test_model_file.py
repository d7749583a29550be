# SPDX-License-Identifier: GPL-3.0-or-later
import json
import zipfile

import pytest

from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.model import SHIPPED_ADSB_MODEL, Model
from rfosr_gr.stages.classifier import Classifier


def test_a_model_reads_back_whole(tmp_path):
    Model.load().save(tmp_path / "copy.rfosr")
    assert Model.load(tmp_path / "copy.rfosr") == Model.load()


@pytest.mark.parametrize("keep", [0, 1000, -10])
def test_a_cut_model_is_named_as_damaged(tmp_path, keep):
    (tmp_path / "cut").write_bytes(SHIPPED_ADSB_MODEL.read_bytes()[:keep])
    with pytest.raises(ModelError, match="cut is damaged"):
        Model.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "upgrade"),
        ({"sha256": {"network.onnx": ""}}, "does not match its hash"),
        ({"features": {"name": "tea_leaves"}}, "unknown features"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(tmp_path, change, cause):
    with zipfile.ZipFile(SHIPPED_ADSB_MODEL) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in ("network.onnx", "weights.safetensors"):
            new.writestr(name, old.read(name))
        new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | change))
    with pytest.raises(ModelError, match=cause):
        Classifier(Model.load(tmp_path / "m"))
