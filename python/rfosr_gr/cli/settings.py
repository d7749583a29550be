# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings file: a command's options as TOML, under their long names."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any

import typer

from rfosr_gr.core.errors import InputError

FORMAT_VERSION = 1
_MAX_BYTES = 1 << 16


def apply_settings(context: typer.Context, path: Path | None) -> Path | None:
    """Make the file's values the defaults of the other options."""
    if path is None:
        return None
    settings = _read(path)
    if (version := settings.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path} has settings format {version!r}; this gr-rfosr reads format 1")
    options = {
        parameter.name: parameter
        for parameter in context.command.params
        if parameter.name and parameter.name != "settings"
    }
    defaults: dict[str, Any] = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if isinstance(value, dict):
            raise InputError(f"{path}: settings have no sections; remove the line [{key}]")
        if name not in options:
            similar = difflib.get_close_matches(name.lower(), options, n=1)
            hint = f"did you mean {similar[0]}?" if similar else "--help lists the options"
            raise InputError(f"{path}: {key} is not a setting of this command; {hint}")
        if name in defaults:
            raise InputError(f"{path}: {name} is set twice")
        if isinstance(value, bool) and not getattr(options[name], "is_flag", False):
            raise InputError(f"{path}: {key} takes a value, not true or false")
        defaults[name] = _as_typed(value)
    context.default_map = defaults
    return path


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise InputError(f"{path} is larger than a settings file may be (64 kB)")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot open the settings {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f'{path} is not TOML (name = "text", or a number): {error}') from error


def _as_typed(value: Any) -> str:
    """The value as a shell would have passed it, so that it meets the same checks."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return os.path.expanduser(str(value))  # noqa: PTH111 - Path would turn mqtt:// into mqtt:/
