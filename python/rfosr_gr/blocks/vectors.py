# SPDX-License-Identifier: GPL-3.0-or-later
"""Samples into and out of PMT vectors by one copy.

The `pmt` module's own conversions make a Python object of each sample, and take 100 times as long.
"""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_size_t, c_void_p, py_object

import numpy as np
import pmt

from rfosr_gr.core.errors import InputError

_SAMPLE_BYTES = 8

# Unlike `ctypes.memmove`, these keep the GIL: a copy is over sooner than it could be won back.
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_copy = ctypes.PYFUNCTYPE(None, c_void_p, c_void_p, c_size_t)(("memmove", ctypes.CDLL(None)))


def vectors_of(samples: np.ndarray, bounds: np.ndarray) -> list[pmt.pmt_base]:
    """A c32vector of the samples from each bound to the next. None may be empty."""
    samples = np.ascontiguousarray(samples, np.complex64)
    return list(map(_vector_at, *_spans(samples, bounds)))


def vector_of(samples: np.ndarray) -> pmt.pmt_base:
    samples = np.ascontiguousarray(samples, np.complex64)
    return _vector_at(samples.ctypes.data, samples.nbytes)


def samples_of(payloads: Sequence[pmt.pmt_base], bounds: np.ndarray) -> np.ndarray:
    """The samples of c32vectors, end to end. The bounds must be the sums of their lengths."""
    if bounds[-1] == 0:
        raise InputError("a PDU's payload must be complex samples (a c32vector), at least one")
    samples = np.empty(bounds[-1], np.complex64)
    for payload, address, size in zip(payloads, *_spans(samples, bounds), strict=True):
        _copy(address, _address_in(pmt.uniform_vector_elements(payload, 0), None), size)
    return samples


def _vector_at(address: int, size: int) -> pmt.pmt_base:
    vector = pmt.make_c32vector(size // _SAMPLE_BYTES, 0j)
    _copy(_address_in(pmt.uniform_vector_writable_elements(vector, 0), None), address, size)
    return vector


def _spans(samples: np.ndarray, bounds: np.ndarray) -> tuple[list[int], list[int]]:
    """The address and size in bytes of each row."""
    offsets = bounds * _SAMPLE_BYTES
    sizes = np.diff(offsets)
    if offsets[0] < 0 or offsets[-1] > samples.nbytes or (sizes <= 0).any():
        raise ValueError("each row must hold some of the samples")
    return (samples.ctypes.data + offsets[:-1]).tolist(), sizes.tolist()
