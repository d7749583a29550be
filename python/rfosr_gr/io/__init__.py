# SPDX-License-Identifier: GPL-3.0-or-later
"""Recordings, data sets, events and feeds."""
