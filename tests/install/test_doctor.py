# SPDX-License-Identifier: GPL-3.0-or-later
import os

import pytest

from rfosr_gr.blocks.companion import blocks_folder
from rfosr_gr.cli.doctor import NOTE, OK, PROBLEM, usb_findings


def line_of(report, topic):
    return next(line for line in report.splitlines() if line[8:].startswith(topic))


def test_a_sound_installation_passes(rfosr, tmp_path):
    for image in ("usrp_b200_fw.hex", "usrp_b210_fpga.bin"):
        (tmp_path / image).touch()
    settings = {"GRC_BLOCKS_PATH": str(blocks_folder()), "UHD_IMAGES_DIR": str(tmp_path)}
    report = rfosr("doctor", env=os.environ | settings).stdout
    for topic in ("GNU Radio", "Kernels", "Model", "Companion", "UHD"):
        assert line_of(report, topic).startswith(OK)


@pytest.mark.parametrize(
    ("failure", "cure"),
    [
        ("ModuleNotFoundError(\"No module named 'gnuradio'\")", "venv --system-site-packages"),
        ("ImportError('initialization failed')", "pip uninstall numpy"),  # as under NumPy 2
    ],
)
def test_a_gnu_radio_that_does_not_import_gets_its_cure(rfosr, tmp_path, failure, cure):
    (tmp_path / "gnuradio.py").write_text(f"raise {failure}")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    report = rfosr("doctor", status=1, env=os.environ | {"PYTHONPATH": path}).stdout
    assert line_of(report, "GNU Radio").startswith(PROBLEM)
    assert cure in report


def test_a_radio_that_cannot_be_opened_is_a_problem(tmp_path):
    devices, nodes = tmp_path / "devices", tmp_path / "nodes"
    assert [finding.status for finding in usb_findings(devices, nodes)] == [NOTE]
    for name, vendor, product in (("1-1", "046d", "c077"), ("2-1", "2500", "0020")):
        (devices / name).mkdir(parents=True)
        facts = {"idVendor": vendor, "idProduct": product, "busnum": name[0], "devnum": 7}
        for fact, value in facts.items():
            (devices / name / fact).write_text(f"{value}\n")
    [finding] = usb_findings(devices, nodes)
    assert (finding.status, "udev" in finding.cure) == (PROBLEM, True)
    (nodes / "002").mkdir(parents=True)
    (nodes / "002" / "007").touch()
    assert [finding.status for finding in usb_findings(devices, nodes)] == [OK]


def test_companion_lists_the_examples_for_a_wrong_name(rfosr):
    assert "simulated_sky" in rfosr("companion", "sky", status=1).stderr
