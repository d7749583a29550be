# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr decode`."""

from rfosr_gr.cli.options import SourceOptions, grouped
from rfosr_gr.cli.outputs import OutputOptions


@grouped
def decode(origin: SourceOptions, outputs: OutputOptions) -> None:
    """Decode Mode S frames, without fingerprints. `--events -` prints them."""
    from rfosr_gr.adsb.finder import ModeSFinder
    from rfosr_gr.station.station import Station

    with origin.open(ModeSFinder) as source:
        outputs.run(Station(source))
