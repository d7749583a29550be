# SPDX-License-Identifier: GPL-3.0-or-later
"""Samples into and out of PMT vectors by one copy.

The `pmt` module's own conversions make a Python object of each sample, and take 100 times as long.
"""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_size_t, c_void_p, py_object

import numpy as np
import pmt

# Unlike `ctypes.memmove`, these keep the GIL: a copy is over sooner than it could be won back.
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_copy = ctypes.PYFUNCTYPE(c_void_p, c_void_p, c_void_p, c_size_t)(("memmove", ctypes.CDLL(None)))


def vectors_of(samples: np.ndarray, bounds: Sequence[int] | np.ndarray) -> list[pmt.pmt_base]:
    """A c32vector of the samples from each bound to the next. None may be empty."""
    samples = np.ascontiguousarray(samples, np.complex64)
    vectors = [pmt.make_c32vector(length, 0) for length in np.diff(bounds).tolist()]
    for vector, address, size in zip(vectors, *_spans(samples, bounds), strict=True):
        _copy(_address_in(pmt.uniform_vector_writable_elements(vector, 0), None), address, size)
    return vectors


def samples_of(vectors: Sequence[pmt.pmt_base]) -> tuple[np.ndarray, np.ndarray]:
    """The samples of c32vectors, none of them empty, end to end; and the bounds of each."""
    if not all(map(pmt.is_c32vector, vectors)):
        raise TypeError("only a c32vector holds samples")
    bounds = np.cumsum([0, *map(pmt.length, vectors)], dtype=np.int64)
    samples = np.empty(bounds[-1], np.complex64)
    for vector, address, size in zip(vectors, *_spans(samples, bounds), strict=True):
        _copy(address, _address_in(pmt.uniform_vector_elements(vector, 0), None), size)
    return samples, bounds


def _spans(samples: np.ndarray, bounds: Sequence[int] | np.ndarray) -> tuple[list[int], list[int]]:
    """The address and size in bytes of each row."""
    offsets = np.asarray(bounds, np.int64) * samples.itemsize
    sizes = np.diff(offsets)
    if offsets[0] < 0 or offsets[-1] > samples.nbytes or (sizes <= 0).any():
        raise ValueError("each row must hold some of the samples")
    return (samples.ctypes.data + offsets[:-1]).tolist(), sizes.tolist()
