# SPDX-License-Identifier: GPL-3.0-or-later
"""What is particular to Mode S and ADS-B."""
