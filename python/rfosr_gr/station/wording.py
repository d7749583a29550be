# SPDX-License-Identifier: GPL-3.0-or-later
from rfosr_gr.io.wording import describe, printable

__all__ = ["describe", "printable"]
