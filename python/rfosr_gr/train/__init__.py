# SPDX-License-Identifier: GPL-3.0-or-later
"""Training, evaluation and export. Only this package imports torch."""
