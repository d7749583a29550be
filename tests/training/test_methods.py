# SPDX-License-Identifier: GPL-3.0-or-later
"""The parts of the papers, against their equations and against real embeddings."""

import numpy as np
import pytest
import torch
from sklearn.svm import OneClassSVM

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.features import iq_features, liu_features
from rfosr_gr.core.rules import Rule, cosine_distances, margins
from rfosr_gr.train import losses
from rfosr_gr.train.augment import rotated_and_permuted
from rfosr_gr.train.calibration import Outputs, rule_parts, threshold_for
from rfosr_gr.train.heads import ZeroBias
from rfosr_gr.train.metrics import Judged
from rfosr_gr.train.networks import Architecture, Network


def test_lius_network_has_the_published_size():
    network = Network(Architecture("liu", "zero_bias", [3, 32, 32], 28, 28))
    assert sum(parameter.numel() for parameter in network.parameters()) == 442_452


def test_lius_first_plane_is_the_pseudo_noise_by_columns():
    levels = np.tile([1.0, 1, 0.2, 0.2], 256)
    levels[40] += 0.1
    planes = liu_features(Bursts.from_rows(levels[None], 8e6))[0]
    assert planes.shape == (3, 32, 32)
    assert np.unravel_index(planes[0].argmin(), (32, 32)) == (8, 1)
    assert np.sort(abs(planes[0]).ravel())[-2] < 1e-3


def test_slices_cover_a_long_burst_and_fill_out_a_short_one():
    features = iq_features(Bursts.from_rows([1j ** np.repeat([0, 1], 64), np.ones(16)], 1e6), 64, 2)
    assert features[0].mean(axis=2).round(3).tolist() == [[1, 0], [0, 1]]
    assert np.count_nonzero(features[1]) == 2 * 16


def test_zero_bias_scores_ignore_every_length():
    head, embedding = ZeroBias(4, 3), torch.randn(5, 4)
    before = head(embedding)
    head.fingerprints.data *= torch.tensor([[2.0], [0.1], [7]])
    assert torch.allclose(head(3 * embedding), before, atol=1e-6)


def test_losses_follow_their_equations():
    embedding, points, label = torch.tensor([[1.0, 0]]), torch.eye(2) * 2, torch.tensor([0])
    cross_entropy = losses.distance_cross_entropy(embedding, points, label, hardness=0.5)
    assert cross_entropy == pytest.approx(np.log(1 + np.exp(-0.5 * (5 - 1))), rel=1e-5)
    assert losses.prototype_loss(embedding, points, label) == 1
    assert losses.smoothed_labels(label, 3, 0.2)[0].tolist() == pytest.approx([0.8, 0.1, 0.1])
    online = losses.online_smoothed_labels(label, torch.tensor([[3.0, 1, 0]]), 0.2)
    assert online[0].tolist() == pytest.approx([0.75, 0.15, 0.1])


def test_augmentation_turns_and_reorders_but_never_conjugates():
    rows = [np.arange(1, size) * np.exp(0.1j * np.arange(1, size)) for size in (50, 200)]
    augmented = rotated_and_permuted(Bursts.from_rows(rows, 1e6), np.random.default_rng(0))
    for index, row in enumerate(rows):
        order = np.argsort(abs(augmented.row(index)))
        turns = augmented.row(index)[order] / row
        assert np.allclose(turns, turns[0], atol=1e-4)
        assert abs(turns[0]) == pytest.approx(1) and abs(turns[0] - 1) > 0.01
    assert (np.diff(order) != 1).any()


@pytest.fixture
def clusters():
    classes = np.arange(300) % 3
    embedding = 5 * np.eye(4)[classes] + np.random.default_rng(0).normal(0, 0.5, (300, 4))
    return Outputs(embedding, embedding[:, :3], classes)


@pytest.mark.parametrize("name", ["score", "cosine", "cutoff", "margin", "openmax", "svm"])
def test_every_rule_finds_a_stranger_novel(clusters, name):
    rule, stranger = Rule(name, 0, rule_parts(name, clusters)), np.array([[1.0, 0.5, 0, 5]])
    assert rule.novelty(stranger, stranger[:, :3]) > np.quantile(rule.novelty(*clusters[:2]), 0.98)


def test_the_margin_rule_rejects_below_mu_less_kappa_sigma(clusters):
    novelty = Rule("margin", 0, rule_parts("margin", clusters)).novelty(*clusters[:2])
    margin = margins(clusters.scores[::3])
    assert ((novelty[::3] > 1.5) == (margin < margin.mean() - 1.5 * margin.std())).all()


def test_the_svm_rule_agrees_with_scikit_learn(clusters):
    parts = rule_parts("svm", clusters)
    machine = OneClassSVM(gamma=parts[0]["gamma"], nu=0.05).fit(clusters.embedding)
    novelty = Rule("svm", 0, parts).novelty(*clusters[:2])
    assert np.allclose(novelty, -machine.decision_function(clusters.embedding))


def test_metrics_on_a_case_worked_by_hand():
    novelty = np.array([*range(10), 5.5, 8.5, 20, 30])
    classes, predicted = np.repeat([0, -1], [10, 4]), np.eye(14, dtype=int)[0]
    assert Judged(novelty, predicted, classes).figures(8.2) == pytest.approx(
        {
            "accuracy": 0.9,
            "known_accuracy": 0.8,
            "false_positives": 0.1,
            "unknowns_rejected": 0.75,
            "auroc": 35 / 40,
            "eer": 0.25,
            "oscr": 31 / 40,
            "rejection_at_90": 0.5,
        }
    )


def test_rules_on_real_embeddings(real_data):
    sets = np.load(real_data / "bursts" / "adsb_embeddings_ten_aircraft.npz")
    train, labels, test = sets["train"], sets["train_label"], sets["test"]
    centroids = np.array([train[labels == label].mean(axis=0) for label in range(8)])
    known, is_unknown = (
        Outputs(train, -cosine_distances(train, centroids), labels),
        sets["test_label"] > 7,
    )
    abnormal = Rule("cutoff", 1, rule_parts("cutoff", known)).novelty(test, None) > 1
    assert abnormal[~is_unknown].mean() == pytest.approx(0.07, abs=0.002)
    assert abnormal[is_unknown].mean() == pytest.approx(0.785, abs=0.002)

    novelty = Rule("cosine", 0, rule_parts("cosine", known)).novelty(test[~is_unknown], None)
    splits = (np.random.default_rng(seed).permutation(novelty).reshape(2, -1) for seed in range(50))
    assert 0.04 < np.mean([rest > threshold_for(part, 0.05) for part, rest in splits]) < 0.06
