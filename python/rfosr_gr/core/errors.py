# SPDX-License-Identifier: GPL-3.0-or-later
"""Errors whose text is meant for the user: each names the cause and, where it can, the cure."""


class RfosrError(Exception):
    """Base of every error that the command line reports without a traceback."""


class InputError(RfosrError, ValueError):
    """A recording, data set, message or setting cannot be used as given."""


class ModelError(RfosrError):
    """A model is missing, damaged or does not fit the bursts."""


class StorageError(RfosrError):
    """A gallery or an output cannot be opened or written."""


class RadioError(RfosrError):
    """A radio is absent or refuses its settings."""
