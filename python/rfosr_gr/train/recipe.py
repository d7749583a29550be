# SPDX-License-Identifier: GPL-3.0-or-later
"""What to train. This file is quick to import, as the command line reads it."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

from rfosr_gr.core.errors import InputError


class Features(StrEnum):
    AUTO = auto()  # mode_s for Mode S bursts, otherwise hardware
    HARDWARE = auto()
    MODE_S = auto()
    LIU = auto()
    IQ = auto()


class Body(StrEnum):
    AUTO = auto()  # transponder for the mode_s features, otherwise linear
    LINEAR = auto()
    MLP = auto()
    LIU = auto()
    RESNET = auto()
    TRANSPONDER = auto()  # starts from the shipped ADS-B model


class Loss(StrEnum):
    DISCRIMINANT = auto()
    ZERO_BIAS = auto()
    SOFTMAX = auto()
    GCPL = auto()
    ARPL = auto()


class RuleName(StrEnum):
    SCORE = auto()
    COSINE = auto()
    CUTOFF = auto()
    MARGIN = auto()
    OPENMAX = auto()
    SVM = auto()


class Smoothing(StrEnum):
    NONE = auto()
    PLAIN = auto()
    ONLINE = auto()


class Strategy(StrEnum):
    """Ways to enrol: by mean features alone, or as in Table III of Liu et al."""

    MEAN = auto()
    GLOBAL_EWC = "global-ewc"
    NEW_FINGERPRINTS = "new-fingerprints"
    PROTECT_OLD = "protect-old"
    LAST_LAYER_EWC = "last-layer-ewc"


class Importance(StrEnum):
    """How elastic weight consolidation weighs each parameter."""

    EXP_FISHER = "exp-fisher"
    FISHER = auto()
    UNIFORM = auto()  # a plain L2 anchor


@dataclass(frozen=True)
class Recipe:
    features: Features = Features.AUTO
    network: Body = Body.AUTO
    loss: Loss = Loss.DISCRIMINANT
    rule: RuleName = RuleName.SCORE
    false_positives: float | None = 0.05  # None keeps the threshold that the rule's paper gives
    kappa: float = 1.0
    augment: bool = False
    consistency: float = 0.0  # λ2
    smoothing: Smoothing = Smoothing.NONE
    alpha: float = 0.2
    prototype_weight: float = 0.1  # λ1
    hardness: float = 1.0  # γ
    slice_length: int = 256
    epochs: int = 60
    patience: int = 15  # epochs without a better held-out accuracy
    batch_size: int = 128
    learning_rate: float = 1e-3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.false_positives is not None and not 0 < self.false_positives <= 0.5:
            raise InputError("the false-positive rate must be above 0 and at most 0.5")
        if not 0 <= self.alpha <= 0.4:
            raise InputError("alpha must be between 0 and 0.4")
        if min(self.epochs, self.patience, self.learning_rate) <= 0 or self.batch_size < 2:
            raise InputError("epochs, patience and learning rate must be positive, and batches 2+")
        if self.slice_length < 32 or self.seed < 0:
            raise InputError(
                "slices must have at least 32 samples, and the seed cannot be negative"
            )


_LIU = Recipe(Features.LIU, Body.LIU, Loss.ZERO_BIAS, RuleName.CUTOFF, None, batch_size=32)
_GCPL = Recipe(Features.IQ, Body.RESNET, Loss.GCPL, RuleName.MARGIN, None)

RECIPES = {
    "default": Recipe(),
    "liu": _LIU,
    "liu-dense": replace(_LIU, loss=Loss.SOFTMAX, rule=RuleName.SCORE, false_positives=0.05),
    "liu-svm": replace(_LIU, rule=RuleName.SVM, false_positives=0.05),
    "wang": replace(_GCPL, consistency=0.5, smoothing=Smoothing.ONLINE),
    "gcpl": _GCPL,
    "arpl": replace(_GCPL, loss=Loss.ARPL),
    "openmax": replace(_GCPL, loss=Loss.SOFTMAX, rule=RuleName.OPENMAX, false_positives=0.05),
}
