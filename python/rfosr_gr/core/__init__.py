# SPDX-License-Identifier: GPL-3.0-or-later
"""Bursts, clocks, finders, features, models, rules and the gallery."""
