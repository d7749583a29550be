# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr doctor`. It opens no radio and changes nothing."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import typer

from rfosr_gr import __version__
from rfosr_gr.blocks.companion import BLOCK_FILE, blocks_folder
from rfosr_gr.core.errors import RfosrError

OK, NOTE, PROBLEM = "ok", "note", "PROBLEM"

_OLDEST_GNURADIO = (3, 10, 5, 1)
_PROBE_TIMEOUT_S = 60
_REINSTALL = "install gr-rfosr again with this Python (docs/install.md)"
_B200_IMAGES = ("usrp_b200_fw.hex", "usrp_b210_fpga.bin")
_USB_DEVICES, _USB_NODES = Path("/sys/bus/usb/devices"), Path("/dev/bus/usb")
_USB_RADIOS = {  # vendor:product, to the name and the Debian package that has its udev rules
    "2500:0020": ("USRP B200 or B210", "uhd-host"),
    "2500:0021": ("USRP B200mini", "uhd-host"),
    "2500:0022": ("USRP B205mini", "uhd-host"),
    "3923:7813": ("USRP B200", "uhd-host"),
    "3923:7814": ("USRP B210", "uhd-host"),
    "0bda:2832": ("RTL-SDR", "rtl-sdr"),
    "0bda:2838": ("RTL-SDR", "rtl-sdr"),
    "1d50:60a1": ("Airspy", "airspy"),
    "1d50:6089": ("HackRF", "hackrf"),
}

_GNURADIO_VERSION = "from gnuradio import gr; print(gr.version())"
_NUMPY_MATCH = """
import numpy
print(numpy.__version__, "in", numpy.__path__[0], flush=True)
from gnuradio import blocks
assert blocks.vector_source_f(numpy.ones(1, "f4"))
"""
_SHIPPED_MODEL = """
from rfosr_gr.core.model import Model
from rfosr_gr.stages.classifier import Classifier
print("the shipped ADS-B model,", Classifier(Model.load()).model.digest[:12])
"""
_BLOCK_PATHS = """
import gi
gi.require_version("Gtk", "3.0")
from gnuradio import gr, grc
for scope in ("local", "global"):
    print(gr.prefs().get_string("grc", f"{scope}_blocks_path", ""))
print(gr.prefix() + "/share/gnuradio/grc/blocks")
"""


class Finding(NamedTuple):
    status: str
    topic: str
    text: str
    cure: str = ""


class Probe(NamedTuple):
    passed: bool
    output: str
    error: str


def doctor() -> None:
    """Say what is installed, what is wrong and how to mend it. Exits with 1 if anything is."""
    typer.echo(f"gr-rfosr {__version__} on Python {sys.version.split()[0]} ({sys.executable})")
    has_problem = False
    for status, topic, text, cure in _findings():
        colour = {OK: "green", NOTE: "yellow", PROBLEM: "red"}[status]
        typer.echo(f"{typer.style(f'{status:8}', fg=colour)}{topic:11}{text}")
        if cure:
            typer.echo(f"{'':19}To mend: {cure}")
        has_problem |= status == PROBLEM
    raise typer.Exit(int(has_problem))


def _findings() -> Iterator[Finding]:
    gnuradio = _gnuradio()
    yield gnuradio
    yield _works("Kernels", "import rfosr_gr._kernels; print('compiled')", PROBLEM, _REINSTALL)
    yield _works("Packages", _versions("onnxruntime scipy sigmf pyModeS"), PROBLEM, _REINSTALL)
    yield _works("Model", _SHIPPED_MODEL, PROBLEM, _REINSTALL)
    training = _versions("sklearn onnx safetensors torch")
    yield _works("Training", training, NOTE, "to train, run scripts/setup or add the [train] extra")
    if gnuradio.status == OK:
        yield _companion()
        yield _uhd()
        soapy = "from gnuradio import soapy; print('gr-soapy is there')"
        yield _works("SoapySDR", soapy, NOTE, "for RTL-SDR and the like, install gnuradio-soapy")
    yield from usb_findings(_USB_DEVICES, _USB_NODES)


def _probe(*command: str) -> Probe:
    """In a process of its own, because a mismatched library may crash."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PROBE_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Probe(False, "", str(error))
    error_line = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    return Probe(done.returncode == 0, done.stdout.strip(), error_line)


def _works(topic: str, code: str, failure: str, cure: str) -> Finding:
    probe = _probe(sys.executable, "-c", code)
    return (
        Finding(OK, topic, probe.output)
        if probe.passed
        else Finding(failure, topic, probe.error, cure)
    )


def _versions(modules: str) -> str:
    described = '(f\'{m} {getattr(__import__(m), "__version__", "")}\'.strip() for m in %r)'
    return f"print(', '.join{described % (modules.split(),)})"


def _gnuradio() -> Finding:
    numpy = _probe(sys.executable, "-c", _NUMPY_MATCH)
    if "No module named 'gnuradio'" in numpy.error:
        return _wrong_python()
    if not numpy.passed:
        return Finding(
            PROBLEM,
            "GNU Radio",
            f"it fails with NumPy {numpy.output}: {numpy.error}",
            "if pip put that NumPy in front of the one that GNU Radio was built for, run "
            f"`{shlex.quote(sys.executable)} -m pip uninstall numpy`",
        )
    version = _probe(sys.executable, "-c", _GNURADIO_VERSION).output
    if tuple(map(int, re.findall(r"\d+", version)[:4])) < _OLDEST_GNURADIO:
        cure = "use Debian 12, Ubuntu 24.04, something later, or conda-forge's gnuradio"
        return Finding(PROBLEM, "GNU Radio", f"{version} is older than 3.10.5.1", cure)
    return Finding(OK, "GNU Radio", f"{version}, with NumPy {numpy.output}")


def _wrong_python() -> Finding:
    folders = dict.fromkeys([*os.get_exec_path(), "/usr/bin"])
    for python in filter(None, (shutil.which("python3", path=folder) for folder in folders)):
        if _probe(python, "-E", "-c", _GNURADIO_VERSION).passed:
            return Finding(
                PROBLEM,
                "GNU Radio",
                f"this Python does not have it, but {python} does",
                f"install gr-rfosr in a `{python} -m venv --system-site-packages` environment",
            )
    cure = "`sudo apt install gnuradio`, or conda-forge's gnuradio"
    return Finding(PROBLEM, "GNU Radio", "no Python here has it", cure)


def _companion() -> Finding:
    searched = _probe(sys.executable, "-c", _BLOCK_PATHS)
    if not searched.passed:
        cure = "to use it, install Debian's gir1.2-gtk-3.0 or conda-forge's gnuradio-grc"
        return Finding(NOTE, "Companion", searched.error, cure)
    paths = [os.environ.get("GRC_BLOCKS_PATH", ""), *searched.output.splitlines()]
    for folder in os.pathsep.join(paths).split(os.pathsep):
        if folder and (Path(folder) / BLOCK_FILE).is_file():
            return Finding(OK, "Companion", f"it finds the blocks in {folder}")
    try:
        folder = str(blocks_folder())
    except RfosrError as error:
        return Finding(PROBLEM, "Companion", str(error))
    cure = f"start it with `rfosr companion`, or `export GRC_BLOCKS_PATH={shlex.quote(folder)}`"
    return Finding(NOTE, "Companion", f"by itself it does not search {folder}", cure)


def _uhd() -> Finding:
    probe = _probe(
        sys.executable, "-c", "from gnuradio import uhd; print(uhd.get_version_string())"
    )
    if not probe.passed:
        return Finding(NOTE, "UHD", probe.error, "for a USRP, install gnuradio-uhd")
    beside_python = shutil.which("uhd_config_info", path=f"{sys.base_prefix}/bin")
    report = _probe(beside_python or "uhd_config_info", "--images-dir")
    if not report.passed:
        return Finding(NOTE, "UHD", "its tools are missing", "for a USRP, install uhd-host")
    folder = report.output.partition(":")[2].strip()
    if folder and all((Path(folder) / image).is_file() for image in _B200_IMAGES):
        return Finding(OK, "UHD", f"{probe.output}, with the B210's images in {folder}")
    cure = "for a B210, run `sudo uhd_images_downloader -t b2xx`, or set UHD_IMAGES_DIR"
    return Finding(NOTE, "UHD", f"{probe.output} finds no images for the B210", cure)


def usb_findings(devices: Path, nodes: Path) -> list[Finding]:
    """Radios among the kernel's USB devices, and whether this user may open them."""
    findings = []
    for device in sorted(devices.glob("*")):
        with suppress(OSError, KeyError):  # an interface, or no radio
            vendor, product, bus, number = (
                (device / name).read_text().strip()
                for name in ("idVendor", "idProduct", "busnum", "devnum")
            )
            name, package = _USB_RADIOS[f"{vendor}:{product}"]
            node = nodes / bus.zfill(3) / number.zfill(3)
            if os.access(node, os.R_OK | os.W_OK):
                findings.append(Finding(OK, "USB", f"{name} at {node}"))
            else:
                cure = (
                    f"install {package} for its udev rules, join the plugdev group, and replug it"
                )
                findings.append(
                    Finding(PROBLEM, "USB", f"no right to open the {name} at {node}", cure)
                )
    return findings or [Finding(NOTE, "USB", "no known radio is plugged in")]
