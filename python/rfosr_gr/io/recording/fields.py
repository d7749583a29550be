# SPDX-License-Identifier: GPL-3.0-or-later
"""Checked values from JSON metadata. A null is the same as an absent key."""

from typing import Any

from rfosr_gr.core.errors import InputError


def typed_field(fields: Any, key: str, kind: type, default: Any = None) -> Any:
    if not isinstance(fields, dict):
        raise InputError(f"the metadata has {fields!r:.40} where an object with {key} belongs")
    if (value := fields.get(key)) is None:
        return default
    if not isinstance(value, kind):
        raise InputError(f"{key} is {value!r:.40}, which is not a {kind.__name__}")
    return value


def number_field(fields: Any, key: str) -> float | None:
    """A number, which people also write in quotes."""
    if (value := typed_field(fields, key, object)) is None:
        return None
    try:
        if not isinstance(value, bool) and abs(number := float(value)) < 2**63:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{key} is {value!r:.40}, which is not a usable number")


def count_field(fields: Any, key: str, default: int = 0) -> int:
    if (number := number_field(fields, key)) is None:
        return default
    if number < 0 or not number.is_integer():
        raise InputError(f"{key} is {number:g}, which is not a count")
    return fields[key] if isinstance(fields[key], int) else int(number)
