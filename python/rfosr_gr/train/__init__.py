# SPDX-License-Identifier: GPL-3.0-or-later
"""Training, evaluation and export. Only this package imports torch."""

import numpy  # noqa: F401  First, or under conda torch binds the older C++ library of the system.
