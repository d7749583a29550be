# SPDX-License-Identifier: GPL-3.0-or-later
"""Builders of recordings, written from the formats' specifications and not from our readers."""

import json
import struct

import numpy as np

from rfosr_gr.io.recording import open_recording


def noise(count, seed=0, power=1.0):
    parts = np.random.default_rng(seed).normal(0, np.sqrt(power / 2), 2 * count)
    return parts.astype(np.float32).view(np.complex64)


def samples_in(source, *arguments, size=1000, **options):
    chunks = open_recording(source, *arguments, **options).chunks(size)
    return np.concatenate([chunk.samples.copy() for chunk in chunks])


def sigmf_metadata(captures=(), annotations=(), **fields):
    """Keys are given without `core:`, unless they name a namespace."""

    def core(keys):
        return {key if ":" in key else f"core:{key}": value for key, value in keys.items()}

    fields = {"datatype": "cf32_le", "sample_rate": 1e6, "version": "1.2.0", **fields}
    lists = {"captures": list(map(core, captures)), "annotations": list(map(core, annotations))}
    return {"global": core(fields), **lists}


def write_sigmf(base, data, **metadata):
    base.with_suffix(".sigmf-data").write_bytes(bytes(data))
    base.with_suffix(".sigmf-meta").write_text(json.dumps(sigmf_metadata(**metadata)))
    return base.with_suffix(".sigmf-meta")


def wav_bytes(data, bits=16, code=1, channels=2, size=None, before=b"", after=b"", kind=b"RIFF"):
    frame = channels * bits // 8
    fmt = struct.pack("<HHIIHH", code, channels, 2_000_000, 2_000_000 * frame, frame, bits)
    stated = len(data) if size is None else size
    chunks = before + riff_chunk(b"fmt ", fmt) + b"data" + struct.pack("<I", stated) + data + after
    return kind + struct.pack("<I", 4 + len(chunks)) + b"WAVE" + chunks


def riff_chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def write_file_meta(path, samples, tags=(), detached=False, segment=1000, kind="complex"):
    """Through GNU Radio's own sink. A tag is an offset, a key and a Python value."""
    import pmt
    from gnuradio import blocks, gr

    def tag(offset, key, value):
        if key == "rx_time":
            value = pmt.make_tuple(pmt.from_uint64(value[0]), pmt.from_double(value[1]))
        else:
            value = pmt.to_pmt(value)
        return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))

    make_source, length, size, component, is_complex = {
        "complex": (blocks.vector_source_c, 1, 8, blocks.GR_FILE_FLOAT, True),
        "real": (blocks.vector_source_f, 1, 4, blocks.GR_FILE_FLOAT, False),
        "short pairs": (blocks.vector_source_s, 2, 4, blocks.GR_FILE_SHORT, False),
    }[kind]
    source = make_source(samples.tolist(), False, length, [tag(*fields) for fields in tags])
    extras = pmt.make_dict()
    sink = blocks.file_meta_sink(
        size, str(path), 1e6, 1, component, is_complex, segment, extras, detached
    )
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    flowgraph.run()
    sink.close()
    return path
