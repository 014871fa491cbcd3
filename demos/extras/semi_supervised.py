"""A U-Net learns from 5 labelled pictures and 80 unlabelled ones. It needs the extra `torch`.

A post hides a fifth of each animal, and the truth is the whole animal.

The prior sees only the 5 masks. After a start on the labelled pictures, copies of the network go on
for the same number of steps: with those alone, with its own outputs as labels, and with the shape
loss. Each run has other pictures and other first weights.
"""

import argparse
from copy import deepcopy

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import interpolate, max_pool2d

import shapeprior as sp
from shapeprior.integrations.torch import ShapeLoss

LABELLED, UNLABELLED, TESTED = 5, 80, 40
SIZE = (64, 88)


def block(inputs, outputs):
    layers = [
        (nn.Conv2d(n, outputs, 3, padding=1), nn.GroupNorm(2, outputs), nn.ReLU())
        for n in (inputs, outputs)
    ]
    return nn.Sequential(*layers[0], *layers[1])


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([block(3, 8), block(8, 16), block(16, 32)])
        self.up = nn.ModuleList([block(48, 16), block(24, 8)])
        self.head = nn.Conv2d(8, 1, 1)

    def forward(self, images):
        maps = [self.down[0](images)]
        for layer in self.down[1:]:
            maps.append(layer(max_pool2d(maps[-1], 2)))
        features = maps.pop()
        for layer in self.up:
            features = layer(torch.cat([interpolate(features, scale_factor=2), maps.pop()], 1))
        return 4 * self.head(features)  # confident within few steps


def supervised(logits, masks):
    """Cross-entropy and soft Dice, as is usual."""
    soft = logits.sigmoid()
    return cross_entropy(logits, masks) + 1 - 2 * (soft * masks).sum() / (soft + masks).sum()


def self_training(logits):
    return cross_entropy(logits, (logits > 0).float())


def learn(network, images, masks, steps, rate, unlabelled_loss=None):
    rng, optimiser = np.random.default_rng(0), torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        known, others = rng.integers(LABELLED, size=2), LABELLED + rng.integers(UNLABELLED, size=2)
        mirror = [-1] * rng.integers(2)
        loss = supervised(network(images[known].flip(mirror)), masks[known].flip(mirror))
        if unlabelled_loss:
            loss = loss + unlabelled_loss(network(images[others]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def mean_dice(network, images, masks):
    found, true = (network(images) > 0).flatten(1), masks.bool().flatten(1)
    return (2 * (found & true).sum(1) / (found.sum(1) + true.sum(1))).mean().item()


def run(seed, steps):
    """The mean Dice on unseen pictures, for each way to train."""
    torch.manual_seed(seed)
    shapes = sp.datasets.animals(LABELLED + UNLABELLED + TESTED, size=SIZE, rng=seed)
    rng = np.random.default_rng(seed)
    photos = np.array([sp.datasets.scene(shape, occlusion=0.2, rng=rng).image for shape in shapes])
    images = torch.from_numpy(photos).permute(0, 3, 1, 2) / 64 - 2
    masks = torch.from_numpy(np.array(shapes))[:, None].float()
    start = learn(UNet(), images, masks, steps, 0.003)
    losses = {
        "labels alone": None,
        "self-training": self_training,
        "shape loss": ShapeLoss(sp.train(shapes[:LABELLED], progress=False)),
    }
    networks = {
        n: learn(deepcopy(start), images, masks, steps, 0.001, loss) for n, loss in losses.items()
    }
    return {n: mean_dice(net, images[-TESTED:], masks[-TESTED:]) for n, net in networks.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="one for each run")
    parser.add_argument("--steps", type=int, default=200, help="of each of the two stages")
    given = parser.parse_args()
    for seed in given.seeds:
        scores = run(seed, given.steps)
        print(
            f"Run {seed}, Dice:", ", ".join(f"{name} {dice:.3f}" for name, dice in scores.items())
        )
