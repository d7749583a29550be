# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr gallery`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfosr_gr.core.errors import InputError
from rfosr_gr.io.wording import printable

if TYPE_CHECKING:
    from rfosr_gr.core.gallery_store import GalleryStore
    from rfosr_gr.core.track import Track

gallery = typer.Typer(
    help="List, show, accept and forget enrolled transmitters.", no_args_is_help=True
)

File = Annotated[Path, typer.Argument(help="The file given to `rfosr surveil --gallery`.")]
Name = Annotated[str, typer.Argument(help="An address such as 4840D6, or ~4840D6 for DF18.")]


@gallery.command("list")
def list_tracks(file: File) -> None:
    """One line for each track, the most lately heard first."""
    typer.echo(f"{'track':<10}{'last heard (UTC)':<21}{'bursts':>9}{'fingerprints':>14}")
    with _opened(file) as store:
        for _, track in store.tracks():
            count = sum(len(each.weights) for each in (track.current, track.spare) if each)
            line = f"{printable(track.name):<9} {_date(track.last_seen):<21}"
            line += f"{track.bursts:>9}{count:>14}"
            typer.echo(line + ("  challenged" if track.is_challenged else ""))


@gallery.command()
def show(file: File, name: Name) -> None:
    """A track's fingerprints as measurements, beside those of any challenger."""
    from rich.console import Console
    from rich.table import Table

    from rfosr_gr.adsb.features import MEASUREMENTS

    with _opened(file) as store:
        for model, track in _named(store, name):
            typer.echo(
                f"{track.bursts:,} bursts, {_date(track.first_seen)} to {_date(track.last_seen)}"
            )
            typer.echo(f"Times are UTC. Model {model[:12]}.")
            columns = [
                (role, point[each.dimensions :])
                for role in ("current", "spare", "challenger")
                if (each := getattr(track, role))
                for point in each.points
            ]
            columns.append(("scatter", track.scatter))
            table = Table("", *(role for role, _ in columns), box=None)
            for index, measurement in enumerate(MEASUREMENTS[: len(track.scatter)]):
                table.add_row(measurement, *(f"{values[index]:.3g}" for _, values in columns))
            Console().print(table)


@gallery.command()
def accept(file: File, name: Name) -> None:
    """Enrol the transmitter that has raised an alarm, beside the known one."""
    with _opened(file) as store:
        challenged = [(model, track) for model, track in _named(store, name) if track.is_challenged]
        if not challenged:
            raise InputError(f"no other transmitter is using {name}, so there is none to accept")
        for model, track in challenged:
            track.accept_challenger()
            store.edit(model, track.name, track)


@gallery.command()
def forget(file: File, name: Name) -> None:
    """Remove a track. It enrols afresh when it is next heard."""
    with _opened(file) as store:
        for model, track in _named(store, name):
            store.edit(model, track.name, None)


@contextmanager
def _opened(file: Path) -> Iterator["GalleryStore"]:
    from rfosr_gr.core.gallery_store import GalleryStore

    if not file.is_file():
        raise InputError(f"there is no gallery at {file}")
    with closing(GalleryStore(file)) as store:
        yield store


def _named(store: "GalleryStore", name: str) -> list[tuple[str, "Track"]]:
    if found := store.tracks(name) or store.tracks(name.upper()):
        return found
    raise InputError(f"{store.path} has no track {name!r}")


def _date(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s, UTC):%Y-%m-%d %H:%M:%S}"
