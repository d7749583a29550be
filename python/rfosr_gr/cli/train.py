# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr train`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfosr_gr.cli.options import Overwrite, grouped, option
from rfosr_gr.cli.training_options import DataOptions, training_libraries
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.files import check_output
from rfosr_gr.io.wording import say
from rfosr_gr.train.recipe import RECIPES, Body, Features, Loss, Recipe, RuleName, Smoothing

if TYPE_CHECKING:
    from rfosr_gr.core.model import Manifest

SIMULATED_ADSB = Path("simulated-adsb")

_method = partial(option, "Method (each overrides the recipe)")
_descent = partial(option, "Gradient descent")


def _number(panel: Callable[..., Any], help: str, name: str) -> Any:
    return panel(help, min=0, metavar="N", show_default=str(getattr(Recipe, name)))


@dataclass(frozen=True)
class RecipeOptions:
    features: Annotated[Features | None, _method("What the network is given.")] = None
    network: Annotated[Body | None, _method("What makes the embedding.")] = None
    loss: Annotated[Loss | None, _method("The objective, and with it the last layer.")] = None
    rule: Annotated[RuleName | None, _method("How unknown transmitters are told.")] = None
    false_positives: Annotated[
        float | None,
        _number(_method, "Share of held-out known bursts to reject.", "false_positives"),
    ] = None
    kappa: Annotated[float | None, _number(_method, "κ of the margin rule.", "kappa")] = None
    augment: Annotated[bool | None, _descent("Learn from augmented bursts.")] = None
    consistency: Annotated[
        float | None, _number(_descent, "λ2, the weight of consistency.", "consistency")
    ] = None
    smoothing: Annotated[Smoothing | None, _descent("Label smoothing.")] = None
    alpha: Annotated[float | None, _number(_descent, "α of label smoothing.", "alpha")] = None
    prototype_weight: Annotated[
        float | None, _number(_descent, "λ1, the prototype loss's weight.", "prototype_weight")
    ] = None
    hardness: Annotated[float | None, _number(_descent, "γ of the gcpl loss.", "hardness")] = None
    slice_length: Annotated[
        int | None, _number(_descent, "Samples in a slice of the iq features.", "slice_length")
    ] = None
    epochs: Annotated[int | None, _number(_descent, "At most this many.", "epochs")] = None
    patience: Annotated[
        int | None, _number(_descent, "Stop after this many epochs without gain.", "patience")
    ] = None
    batch_size: Annotated[int | None, _descent("Bursts a step.", metavar="N")] = None
    learning_rate: Annotated[
        float | None, _number(_descent, "Adam's, at the start.", "learning_rate")
    ] = None

    def over(self, name: str, seed: int) -> Recipe:
        if name not in RECIPES:
            raise InputError(f"unknown recipe {name!r}; there are {', '.join(RECIPES)}")
        given = {field: value for field, value in asdict(self).items() if value is not None}
        return replace(RECIPES[name], seed=seed, **given)


@grouped
def train(
    source: DataOptions,
    changes: RecipeOptions,
    out: Annotated[Path, typer.Option(help="The model to write.", metavar="MODEL")],
    recipe: Annotated[str, typer.Option(help=f"{', '.join(RECIPES)}.", metavar="NAME")] = "default",
    convert: Annotated[
        Path | None,
        typer.Option(help="Keep this model's network, under the new loss.", metavar="MODEL"),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.", min=0)] = 0,
    device: Annotated[str, _descent("cpu, cuda or cuda:N.", metavar="NAME")] = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Make a model that names known transmitters and rejects others.

    A killed run carries on when repeated. With `simulated-adsb` as the data, this rebuilds the
    shipped ADS-B model.
    """
    chosen = changes.over(recipe, seed)
    check_output(out, overwrite)
    with training_libraries():
        from rfosr_gr.core.model import Model
        from rfosr_gr.train.descent import Workplace, joined, rank
        from rfosr_gr.train.fit import train_model
        from rfosr_gr.train.transponders import train_adsb_model

        if source.data == [SIMULATED_ADSB] and not SIMULATED_ADSB.exists():
            if chosen != Recipe(seed=seed) or convert:
                raise InputError(f"{SIMULATED_ADSB} has a recipe of its own, and takes only --seed")
            train_adsb_model(out, seed)
            return
        start = Model.load(convert) if convert else None
        with joined(device) as own_device, _progress(chosen.epochs, rank() > 0) as on_epoch:
            workplace = Workplace(own_device, out.with_name(f"{out.name}.checkpoint"), on_epoch)
            model = train_model(source.load(), chosen, workplace, start)
    if rank() == 0:
        model.save(out)
        for line in _summary(model.manifest, out):
            say(line)
    if workplace.checkpoint:
        workplace.checkpoint.unlink(missing_ok=True)


@contextmanager
def _progress(epochs: int, is_silent: bool) -> Iterator[Callable[[int, float], None]]:
    """A bar on a terminal; elsewhere, a line an epoch."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, quiet=is_silent)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Measuring the bursts", total=None)

        def on_epoch(epoch: int, accuracy: float) -> None:
            text = f"Epoch {epoch}: {accuracy:.1%} right on held-out bursts"
            progress.update(task, description=text, completed=epoch, total=epochs)
            if not console.is_terminal:
                console.print(text)

        yield on_epoch


def _summary(manifest: "Manifest", out: Path) -> Iterator[str]:
    training, calibration = manifest.training, manifest.calibration
    yield (
        f"Wrote {out}: {len(manifest.labels):,} transmitters from {training['bursts']:,} bursts, "
        f"with the {manifest.features['name']} features."
    )
    where = "sessions" if calibration["is_across_sessions"] else "bursts of the same session"
    yield (
        f"On held-out {where}: {calibration['accuracy']:.1%} named rightly, "
        f"{calibration['fpr']:.1%} rejected."
    )
    if not calibration["is_across_sessions"]:
        yield "Add another day or place, so that the model can learn what changes."
    if training["skipped"]:
        yield f"Left out for too few bursts: {len(training['skipped']):,} transmitters."
    if training["reads_bits"]:
        yield "These features carry the bits, so the model may have learnt addresses."
