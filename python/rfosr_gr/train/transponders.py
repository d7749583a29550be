# SPDX-License-Identifier: GPL-3.0-or-later
"""Trains the ADS-B model that ships with the package, on simulated transmitters alone."""

from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn import functional

from rfosr_gr.core.model import Manifest, Model
from rfosr_gr.train import losses
from rfosr_gr.train.export import to_onnx, to_safetensors
from rfosr_gr.train.transponder_network import TransponderNetwork
from rfosr_gr.train.transponder_sites import SITE_SHAPE, TRANSMITTERS, site_features

_HARDNESS = 8.0
_PROTOTYPE_WEIGHT, _CONSISTENCY_WEIGHT, _SPREAD_WEIGHT = 0.1, 0.2, 0.1
_SMOOTHING = 0.01


def train_adsb_model(out: Path, seed: int = 0, sites: int = 2400, epochs: int = 10) -> None:
    rng = np.random.default_rng([seed, 1090])
    features = [site_features(rng) for _ in track(range(sites), "Simulating sites")]
    fit(torch.from_numpy(np.stack(features)), seed, epochs).save(out)


def fit(features: Tensor, seed: int, epochs: int) -> Model:
    """`features` has one entry a site, in `SITE_SHAPE`. Each site is one batch."""
    torch.manual_seed(seed)
    sites = features.flatten(1, -2)
    network = TransponderNetwork(sites[:200].flatten(0, 1))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    order = torch.cat([torch.randperm(len(sites)) for _ in range(epochs)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, len(order), pct_start=0.1)
    for site in track(order, "Training"):
        optimiser.zero_grad()
        _loss(*network(sites[site])).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()

    training = {"data": "simulated", "transmitters": len(sites) * TRANSMITTERS}
    manifest = Manifest(
        {"name": "mode_s"}, None, training={**training, "seed": seed, "epochs": epochs}
    )
    onnx = to_onnx(network, sites[0], ("embedding", "spread"))
    return Model(manifest, onnx, to_safetensors(network.state_dict()))


def _loss(embedding: Tensor, spread: Tensor) -> Tensor:
    """Wang's objective over a zero-bias head whose fingerprints are means of the other visits.

    Between unit vectors the squared distance is 2 - 2 cos, so the distance cross-entropy is the
    zero-bias layer's softmax.
    """
    visits = embedding.view(SITE_SHAPE[0], TRANSMITTERS, -1, embedding.shape[1])
    labels = torch.arange(TRANSMITTERS).repeat_interleave(visits.shape[2])
    targets = losses.smoothed_labels(labels, TRANSMITTERS, _SMOOTHING)
    sums = visits.sum(dim=2)
    others = functional.normalize(sums.sum(dim=0) - sums, dim=-1)
    loss = _CONSISTENCY_WEIGHT * losses.consistency_loss(embedding[0::2], embedding[1::2])
    for bursts, fingerprints in zip(visits.flatten(1, 2), others, strict=True):
        loss = loss + (
            losses.distance_cross_entropy(bursts, fingerprints, targets, _HARDNESS)
            + _PROTOTYPE_WEIGHT * losses.prototype_loss(bursts, fingerprints, labels)
        ) / len(visits)
    distance = 1 - (visits * others[:, :, None]).sum(dim=-1).detach().flatten()
    return loss + _SPREAD_WEIGHT * functional.mse_loss(spread.log(), (distance + 1e-4).log())
