# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs Debian's gr-air-modes on a cf32 file, and prints the frames whose parity holds."""

import sys

import air_modes
from gnuradio import blocks, gr

THRESHOLD_DB = 5.0

flowgraph, queue = gr.top_block(), gr.msg_queue()
receiver = air_modes.rx_path(float(sys.argv[2]), THRESHOLD_DB, queue, use_pmf=True)
flowgraph.connect(blocks.file_source(gr.sizeof_gr_complex, sys.argv[1]), receiver)
flowgraph.run()
while not queue.empty_p():
    frame, remainder = queue.delete_head().to_string().decode().split()[:2]
    if int(remainder, 16) == 0:
        print(frame)
