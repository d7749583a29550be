# SPDX-License-Identifier: GPL-3.0-or-later
"""Bursts, clocks, models, decision rules and the gallery: nothing here knows a protocol."""
