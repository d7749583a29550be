# SPDX-License-Identifier: GPL-3.0-or-later
"""Usage: fuzz_parsers.py TARGET CORPUS|INPUT [LIBFUZZER OPTIONS]. An input is run once."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["rfosr_gr"], enable_loader_override=False):
    import parsers

target, corpus = sys.argv.pop(1), Path(sys.argv[1])
if corpus.is_dir():
    for index, seed in enumerate(parsers.seeds(target)):
        (corpus / f"seed-{index}").write_bytes(seed)
with TemporaryDirectory(dir=corpus.parent) as folder:
    atheris.Setup(sys.argv, partial(parsers.feed, target, Path(folder)))
    atheris.Fuzz()
