# SPDX-License-Identifier: GPL-3.0-or-later
"""Print where packages go under a prefix: a folder that this Python searches, if there is one."""

import site
import sys
from pathlib import Path

prefix = Path(sys.argv[1])
searched = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
within = [folder.relative_to(prefix) for folder in searched if folder.parents[2] == prefix]
print(within[0] if within else "lib/python{}.{}/site-packages".format(*sys.version_info))
