# SPDX-License-Identifier: GPL-3.0-or-later
"""Where our Companion block files are, and how Companion is made to find them."""

import os
from pathlib import Path

import rfosr_gr
from rfosr_gr.core.errors import RfosrError

BLOCK_FILE = "rfosr_burst_slicer.block.yml"

_PACKAGE = Path(rfosr_gr.__file__).resolve().parent


def blocks_folder() -> Path:
    """In the checkout, or under the prefix that this package was installed to."""
    for parent in _PACKAGE.parents:
        for folder in (parent / "grc", parent / "share/gnuradio/grc/blocks"):
            if (folder / BLOCK_FILE).is_file():
                return folder
    raise RfosrError(f"no {BLOCK_FILE} was installed with {_PACKAGE}; install gr-rfosr again")


def examples_folder() -> Path:
    blocks = blocks_folder()
    return (
        blocks.parent / "examples" if blocks.name == "grc" else blocks.parents[1] / "examples/rfosr"
    )


def companion_environment() -> dict[str, str]:
    """The variables with which Companion, `grcc` and their flowgraphs find this installation."""
    ours = {"GRC_BLOCKS_PATH": blocks_folder(), "PYTHONPATH": _PACKAGE.parent}
    return {
        name: os.pathsep.join(filter(None, [os.environ.get(name), str(folder)]))
        for name, folder in ours.items()
    }
