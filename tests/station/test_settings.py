# SPDX-License-Identifier: GPL-3.0-or-later
import configparser
import json
import shlex
from pathlib import Path

import pytest

from rfosr_gr.cli import main

APPS = Path(__file__).parents[2] / "apps"


def test_a_file_from_windows_sets_options_and_the_command_line_wins(rfosr, sky, tmp_path):
    text = f"source = '{sky.path}'\nrate = 2e6\nevents = '-'\nbursts = false\nlocation = [52, 4]\n"
    (tmp_path / "my.toml").write_text(text, "utf-8-sig", newline="\r\n")
    result = rfosr("decode", "--settings", tmp_path / "my.toml", "--rate", "8e6")
    assert json.loads(result.stdout)["bursts"] > 0.95 * len(sky.frames)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"gian = 30", "did you mean gain?"),
        (b"gain = true", "gain takes a value"),
        (b"[radio]\ngain = 30", "remove the line [radio]"),
        (b"source = b210", "line 1"),
        (b"events-limit = 1\nevents_limit = 2", "set twice"),
        (b"version = 2", "format 2"),
        ("gain = 30".encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 5000, "not TOML"),
        (b"#" * 70_000, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "my.toml").write_bytes(content)
    with pytest.raises(SystemExit) as stop:
        main(["surveil", "--settings", str(tmp_path / "my.toml")])
    assert cause in stop.value.code


def test_the_service_command_runs_with_the_sample_settings(rfosr, sky, tmp_path):
    unit = configparser.ConfigParser()
    unit.read(APPS / "rfosr.service")
    _, *arguments, _ = shlex.split(unit["Service"]["ExecStart"])
    arguments += [APPS / "rfosr.toml", *sky.arguments, "--dashboard-port", 0]
    result = rfosr(*arguments, cwd=tmp_path)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert [event["event"] for event in events] == ["alarm", "summary"]
    assert (tmp_path / events[0]["evidence"]).is_file()
    assert (tmp_path / "station.gallery").is_file()
