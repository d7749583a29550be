# SPDX-License-Identifier: GPL-3.0-or-later
"""Time the blocks in flowgraphs, beside ONNX Runtime on Liu's bare network. Simulated data.

python benchmarks/blocks.py
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
import pmt
import torch
from gnuradio import blocks, gr
from measure import Row, print_rows
from torch import nn

import rfosr_gr
from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.pdus import PDUS, Batch
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim.scene import Scene
from rfosr_gr.train.export import to_onnx

RATE = 8e6
AIRCRAFT = 190  # about 1,000 frames a second
PDU_SECONDS, STREAM_SECONDS = 20.0, 4.0
ROUNDS = 5

Inputs = list[Bursts] | list[pmt.pmt_base]
Job = Callable[[], Callable[[], int]]
"""Sets up, and gives the work to be timed, which returns how many bursts it handled."""


class LiuNetwork(nn.Module):
    """Their 28-class network, with no features before it and no rule after."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 10, 5), nn.BatchNorm2d(10), nn.ReLU())
        self.second = nn.Sequential(
            nn.Conv2d(10, 10, 3, padding=1), nn.ReLU(), nn.Conv2d(10, 10, 3, padding=1), nn.ReLU()
        )
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(15_680, 28), nn.Linear(28, 28, bias=False)
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        first = self.first(features)
        return self.head(torch.cat([first, self.second(first)], dim=1))


class Idle(BurstBlock):
    """Takes the samples and adds the keys of all three blocks, but computes nothing."""

    needs_samples = True

    def __init__(self, columns: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._columns = columns

    def process(self, bursts: Bursts) -> None:
        bursts.columns |= {name: column[: len(bursts)] for name, column in self._columns.items()}


def added_columns(batches: list[Bursts]) -> dict[str, np.ndarray]:
    bursts = Bursts.join(batches[:4])
    given = set(bursts.columns)
    rfosr_gr.Surveillance().process(bursts)
    added = {name: bursts[name] for name in bursts.columns.keys() - given}
    return added | {"model_id": bursts["model_id"]}


def bare_network(network: bytes, batch: int) -> Callable[[], int]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    features = np.random.default_rng(0).standard_normal((batch, 3, 32, 32), np.float32)
    session.run(None, {"features": features})
    return lambda: sum(
        len(session.run(None, {"features": features})[0]) for _ in range(4096 // batch)
    )


def chained(links: Sequence[Any], tapped: Sequence[Any] = ()) -> tuple[gr.top_block, Any]:
    """A stock block on a port makes it publish standard PDUs. The last such block is returned."""
    graph, store = gr.top_block(), None
    for source, sink in pairwise(links):
        graph.msg_connect(source, "pdus", sink, "pdus")
    for block in tapped:
        store = blocks.message_debug()
        graph.msg_connect(block, "pdus", store, "store")
    return graph, store


def loaded(makers: Sequence[Callable[[], Any]], inputs: Inputs) -> list[Any]:
    """New blocks, with the whole input waiting at the first."""
    links = [make() for make in makers]
    for each in inputs:
        if isinstance(each, Bursts):
            links[0].accept(Batch(each).copy())
        else:
            links[0]._post(PDUS, each)
    links[0].end()
    return links


def message_flowgraph(
    makers: Sequence[Callable[[], Any]], messages: list[pmt.pmt_base], tap_all: bool = False
) -> tuple[gr.top_block, Any]:
    links = loaded(makers, messages)
    return chained(links, links if tap_all else links[-1:])


def stream_flowgraph(
    path: Path, links: Sequence[Any], tagged: bool = False
) -> tuple[gr.top_block, Any]:
    graph, store = chained(links[tagged:], links[-1:])
    graph.connect(blocks.file_source(gr.sizeof_gr_complex, str(path)), *links[: 1 + tagged])
    return graph, store


def to_the_end(graph: gr.top_block, store: Any) -> Callable[[], int]:
    def work() -> int:
        graph.run()
        return store.num_messages()

    return work


def handed_over(makers: Sequence[Callable[[], Any]], inputs: Inputs) -> Callable[[], int]:
    """As before this module's own sinks, for which no PDU is built."""
    links = loaded(makers, inputs)
    graph, _ = chained(links)
    return lambda: graph.run() or links[-1].processed


def output_of(make: Callable[[], Any], messages: list[pmt.pmt_base]) -> list[pmt.pmt_base]:
    graph, store = message_flowgraph([make], messages)
    return [store.get_message(index) for index in range(to_the_end(graph, store)())]


def jobs(path: Path) -> dict[str, Job]:
    network = to_onnx(LiuNetwork(), torch.zeros(1, 3, 32, 32), ["scores"])
    with path.open("wb") as file:
        for chunk in Scene(STREAM_SECONDS, AIRCRAFT, RATE).chunks():
            file.write(chunk.samples.data)
    batches = list(Scene(PDU_SECONDS, AIRCRAFT, RATE).bursts())
    sliced = [message for bursts in batches for message in Batch(bursts).to_pdus()]
    three = rfosr_gr.fingerprint_classifier, rfosr_gr.abnormality_detector, rfosr_gr.cusum_detector
    classified = output_of(three[0], sliced)
    judged = output_of(three[1], classified)

    def messages(*arguments: Any) -> Job:
        return lambda: to_the_end(*message_flowgraph(*arguments))

    def stream(*makers: Callable[[], Any], tagged: bool = False) -> Job:
        return lambda: to_the_end(*stream_flowgraph(path, [make() for make in makers], tagged))

    idle = partial(Idle, added_columns(batches))
    slicer = partial(rfosr_gr.burst_slicer, RATE)
    tagged = (partial(make, tagged_stream=True) for make in (slicer, three[0]))
    return {
        **{f"Liu's bare network, batch {n}": partial(bare_network, network, n) for n in (1, 8, 64)},
        "three message blocks": messages(three, sliced),
        "the same, with PDUs on every port": messages(three, sliced, True),
        "the same, with PDUs in and batches out": partial(handed_over, three, sliced),
        "the same, with batches on every port": partial(handed_over, three, batches),
        "its PDUs alone, with no work on them": messages([idle], sliced),
        "fingerprint_classifier": messages(three[:1], sliced),
        "abnormality_detector": messages(three[1:2], classified),
        "cusum_detector": messages(three[2:], judged),
        "burst_slicer": stream(slicer),
        "slicer to classifier by message": stream(slicer, three[0]),
        "slicer to classifier by tagged stream": stream(*tagged, tagged=True),
        "adsb_surveillance": stream(partial(rfosr_gr.adsb_surveillance, RATE)),
    }


def run() -> list[Row]:
    """The median of several rounds, in each of which every job runs once."""
    with TemporaryDirectory() as folder:
        named = jobs(Path(folder) / "sky.cf32")
        rounds = [[_timed(job()) for job in named.values()] for _ in range(ROUNDS)]
    rows = [
        {
            "name": name,
            "bursts": int(bursts),
            "cpu_s": cpu_s,
            "wall_s": wall_s,
            "bursts_per_cpu_s": bursts / cpu_s,
            "bursts_per_wall_s": bursts / wall_s,
        }
        for name, (bursts, cpu_s, wall_s) in zip(named, np.median(rounds, 0).tolist(), strict=True)
    ]
    peer = max(row["bursts_per_cpu_s"] for row in rows if row["name"].startswith("Liu"))
    return [
        row
        | {f"times_liu_{clock}": row[f"bursts_per_{clock}_s"] / peer for clock in ("cpu", "wall")}
        for row in rows
    ]


def _timed(work: Callable[[], int]) -> tuple[int, float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    return work(), time.process_time() - cpu, time.perf_counter() - wall


if __name__ == "__main__":
    print_rows(run())
