#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr surveil`, with a B210 at 1090 MHz and 8 MS/s as its source unless another is named."""

import sys

from rfosr_gr.cli import main

if __name__ == "__main__":
    main(["surveil", "--default-source", "b210", *sys.argv[1:]])
