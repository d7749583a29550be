# SPDX-License-Identifier: GPL-3.0-or-later
"""Print the run-time dependencies that this Python lacks. Unlike pip, CMake cannot fetch them."""

import re
import tomllib
from importlib.metadata import distributions
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
names = [re.split(r"[^\w-]", requirement)[0] for requirement in project["dependencies"]]
print(*(name for name in names if not any(distributions(name=name))))
