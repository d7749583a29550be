# SPDX-License-Identifier: GPL-3.0-or-later
"""A radio that plays a file, behind GNU Radio's real UHD and Soapy sources."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest


@cache
def _built():
    folder = TemporaryDirectory(prefix="rfosr-replay-")
    prefix = Path(sys.base_prefix)  # a conda environment has its own SoapySDR
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2", "-ftree-vectorize", "-shared"]
    command += ["-fPIC", Path(__file__).with_suffix(".cc"), "-o", f"{folder.name}/libreplay.so"]
    command += [f"-I{prefix / 'include'}", f"-L{prefix / 'lib'}", "-lSoapySDR"]
    subprocess.run(command, check=True)
    return folder


def environment():
    """The environment in which SoapySDR finds the driver, which is compiled on first use."""
    return {**os.environ, "SOAPY_SDR_PLUGIN_PATH": _built().name}


def source(library, file, **arguments):
    """The SOURCE for `library`, "uhd" or "soapy". replay_radio.cc lists the arguments."""
    bridges = Path(sys.base_prefix).glob("lib/*/uhd/modules/libsoapySupport.so")
    if library == "uhd" and not any(bridges):
        pytest.skip("this UHD has no bridge to SoapySDR, as Debian's has in uhd-soapysdr")
    start = "uhd:type=soapy," if library == "uhd" else "soapy:"
    pairs = {"driver": "replay", "file": file, **arguments}
    return start + ",".join(f"{key}={value}" for key, value in pairs.items())
