# SPDX-License-Identifier: GPL-3.0-or-later
from rfosr_gr.cli import main

main()
