# SPDX-License-Identifier: GPL-3.0-or-later
"""How long a block lives, and when it closes what it holds."""

import atexit
from typing import Any

from gnuradio import gr

from rfosr_gr.core.errors import RfosrError

_CAUSES_LOGGED = 100

_unfinished: set["Block"] = set()


class Block(gr.basic_block):
    """A block that stays alive until its stream ends, and is closed then or when Python exits.

    A flowgraph keeps no reference to a Python block, and crashes if it calls one that is gone.
    """

    def __init__(self, in_sig: Any, out_sig: Any, name: str = "") -> None:
        super().__init__(name or type(self).__name__, in_sig, out_sig)
        self.error: Exception | None = None
        self.has_ended = False
        self._causes: set[str] = set()

    def to_basic_block(self) -> gr.basic_block:
        """A flowgraph calls this to connect the block."""
        _unfinished.add(self)
        return super().to_basic_block()

    def close(self) -> None:
        """Save and release what the block holds."""

    def report(self, consequence: str, error: Exception) -> None:
        """Keep the error, and log each cause once."""
        self.error = error
        cause = str(error) if isinstance(error, RfosrError) else repr(error)
        if cause not in self._causes and len(self._causes) < _CAUSES_LOGGED:
            self._causes.add(cause)
            self.logger.error(f"{consequence}: {cause}")

    def start(self) -> bool:
        self.has_ended = False
        _unfinished.add(self)
        return True

    def stop(self) -> bool:
        # `lock` stops and starts every block too, so only the end of the stream may close one.
        self.has_ended = self.finished() or self.detail().done()
        if self.has_ended:
            _finish(self)
        return True


def _finish(block: Block) -> None:
    _unfinished.discard(block)
    try:
        block.close()
    except Exception as error:  # one that left `stop` would abort the process
        block.report("cannot finish", error)


@atexit.register
def _finish_all() -> None:
    for block in list(_unfinished):
        _finish(block)
