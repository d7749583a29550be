# SPDX-License-Identifier: GPL-3.0-or-later
"""The chain as plain objects, batch in and batch out."""
