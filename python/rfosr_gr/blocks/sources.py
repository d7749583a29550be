# SPDX-License-Identifier: GPL-3.0-or-later
"""Stream sources that need no radio, and that tag their samples as one would."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gnuradio import gr

from rfosr_gr.blocks.lifetime import Block
from rfosr_gr.blocks.tags import add_anchor
from rfosr_gr.core.clock import Anchor, Chunk, Timestamp
from rfosr_gr.io.recording import open_recording
from rfosr_gr.sim.scene import Scene

_BUFFER_SAMPLES = 1 << 18


class ChunkSource(Block):
    """Streams chunks as fast as they are taken. An error ends the stream, and stays in `error`."""

    def __init__(self, chunks: Iterator[Chunk], sample_rate: float) -> None:
        super().__init__(None, [np.complex64])
        self.sample_rate = sample_rate
        self._chunks = chunks
        self._samples = np.empty(0, np.complex64)
        self._last_anchored: tuple[int, Timestamp] = 0, Timestamp()
        self.set_min_output_buffer(0, _BUFFER_SAMPLES)

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        try:
            while not len(self._samples):
                self._samples, anchor = next(self._chunks)
                offset = self.nitems_written(0)
                if anchor or not offset:
                    self._tag(offset, anchor or Anchor())
        except StopIteration:
            return gr.WORK_DONE.value
        except Exception as error:  # one that left `work` would hang the flowgraph
            self.report("ending the stream", error)
            return gr.WORK_DONE.value
        count = min(len(self._samples), len(output_items[0]))
        output_items[0][:count] = self._samples[:count]
        self._samples = self._samples[count:]
        return count

    def _tag(self, offset: int, anchor: Anchor) -> None:
        """No tag can say that samples were lost, except by a jump in time."""
        last_offset, last_time = self._last_anchored
        elapsed = (offset - last_offset + anchor.lost_samples) / self.sample_rate
        time = anchor.time or last_time.plus(elapsed)
        self.sample_rate = anchor.sample_rate or self.sample_rate
        self._last_anchored = offset, time
        add_anchor(self, offset, Anchor(time, self.sample_rate, anchor.frequency))


class recording_source(ChunkSource):
    """Plays a recording once: SigMF, raw IQ, two-channel WAV or a File Meta Sink's file.

    Args:
        path: the recording.
        sample_rate: needed for a raw file; 0 takes the recording's own.
        format: "cu8", "ci8", "ci16" or "cf32" for a raw file; "" goes by its extension.
    """

    def __init__(self, path: str | Path, sample_rate: float = 0, format: str = "") -> None:
        recording = open_recording(path, sample_rate or None, format or None)
        super().__init__(recording.chunks(), recording.sample_rate)


class sky_simulator(ChunkSource):
    """Simulated Mode S traffic, with a spoofer if asked. `scene.truth()` says what was sent.

    Args:
        sample_rate: in samples a second.
        duration: in seconds.
        aircraft: how many honest ones there are.
        attack: "sdr", "tuned_sdr", "transponder", "replay", "ghosts", or "" for none.
        attack_at: when it begins, in seconds; 0 is half way.
        seed: the same seed gives the same sky.
    """

    def __init__(
        self,
        sample_rate: float = 8e6,
        duration: float = 60.0,
        aircraft: int = 12,
        attack: str = "sdr",
        attack_at: float = 0,
        seed: int = 0,
    ) -> None:
        scene = Scene(
            duration=duration,
            aircraft=aircraft,
            sample_rate=sample_rate,
            seed=seed,
            attack=attack or None,
            attack_at=attack_at or None,
        )
        super().__init__(scene.chunks(), sample_rate)
        self.scene = scene
