"""Train the network of shapeprior/prior/polishing.py, on made-up shapes alone. Needs PyTorch.

    python tools/train_polish.py shapeprior/prior/polishing.npz

For each made-up species it trains a prior, spoils unseen members, and lets the robust loop draft a
repair. The network learns to turn those drafts into the truth. This takes under an hour of CPU.
Run it again after a change to what `Draft.planes` holds.
"""

import argparse
from itertools import chain, pairwise

import cv2
import numpy as np
import torch
from joblib import Memory, Parallel, delayed
from species import Species, log_uniform
from spoiling import spoiled
from torch.nn import functional
from tqdm import tqdm, trange

import shapeprior as sp
from shapeprior.correction.polishing import DRAFT_SAY
from shapeprior.correction.robust import PATCHY, drafted
from shapeprior.geometry import windows
from shapeprior.geometry.overlap import overlap
from shapeprior.geometry.resample import block_means
from shapeprior.registration.locating import find
from shapeprior.registration.observation import Observation

SPECIES, MEMBERS, SPOILINGS = 260, 200, 2
CHANNELS = 7, 24, 24, 40, 40, 56, 56, 40, 40, 24, 24, 24, 1  # between the convolutions
STEPS, RATE = 45_000, 3e-3
BATCH_PIXELS, LARGEST_SIDE = 28_000, 80
HOPELESS = 0.5  # a prediction that overlaps the truth less has a wrong pose, and teaches nothing


class Family:
    """A species at one size: either on a common grid, or anywhere in an image."""

    def __init__(self, rng):
        self.rng, self.species = rng, Species(rng)
        self.is_posed, self.is_quadruped = rng.random(2) < (0.25, 0.15)
        self.size = log_uniform(rng, *((40, 130) if self.is_posed else (26, 64)))
        self.margin = rng.uniform(0.15, 0.3) if self.is_posed else max(rng.uniform(-0.12, 0.12), 0)

    def member(self):
        rng, size = self.rng, round(self.size)
        shape = np.uint8(255) * sp.datasets.animals(1, rng=rng)[0] if self.is_quadruped else None
        shape = self.species.draw(rng) if shape is None else shape
        shape = shape[windows.bounds(shape > 127)]
        pads = (self.margin * size * rng.uniform(0.3, 1.7, (2, 2))).astype(int)
        inner = size - pads.sum(1)
        if self.is_posed:
            inner = np.multiply(shape.shape, size * rng.uniform(0.85, 1.15) / np.sqrt(shape.size))
        shape = cv2.resize(
            shape, [max(int(n), 4) for n in inner[::-1]], interpolation=cv2.INTER_AREA
        )
        mask = np.pad(shape > 127, pads)
        return mask if 0 < mask.sum() < mask.size else self.member()


def cases_of(seed):
    """The network's input planes, with the truth as one more."""
    rng = np.random.default_rng(seed)
    family, cases = Family(rng), []
    prior = sp.train(
        [family.member() for _ in range(round(log_uniform(rng, 12, 200)))],
        model=sp.models.ShapeOdds(factors=int(rng.integers(20, 44)), rounds=4),
        align="auto" if family.is_posed else "none",
        progress=False,
    )
    for truth in [family.member() for _ in range(MEMBERS)] * SPOILINGS:
        seen = Observation(spoiled(truth, rng, family.size), prior.check_geometry(truth.shape))
        if found := find(prior.fitter, seen, None, None):
            draft = drafted(prior.fitter, seen, prior.fitter.start(found[1], None))
            blocks = block_means(truth[draft.blocks.window], draft.blocks.factors) > 0.5
            if overlap(draft.log_odds > 0, blocks) > HOPELESS:
                near, planes = draft.planes()
                cases.append(np.concatenate([planes, [blocks[near]]], dtype=np.float16))
    return cases


class Network(torch.nn.Module):
    """The twin of `polishing.polished`."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv2d(*ends, 3, padding=1) for ends in pairwise(CHANNELS)
        )
        for layer in self.layers[:-1]:
            torch.nn.init.kaiming_normal_(layer.weight, 0.75)
            torch.nn.init.zeros_(layer.bias)

    def forward(self, planes):
        layers = iter(self.layers)

        def through(maps, count):
            for _ in range(count):
                maps = functional.relu(next(layers)(maps))
            return maps

        fine = through(planes, 2)
        middle = through(functional.avg_pool2d(fine, 2), 2)
        coarse = through(functional.avg_pool2d(middle, 2), 3)
        middle = through(middle + functional.interpolate(coarse, scale_factor=2), 2)
        fine = through(fine + functional.interpolate(middle, scale_factor=2), 2)
        return next(layers)(fine)[:, 0] + DRAFT_SAY * planes[:, 1]


def batch_of(cases, rng):
    """Cases of about one size, turned, mirrored and cropped; a last plane marks their pixels."""
    middle, reach = rng.integers(len(cases)), len(cases) // 20
    side = min(-(-max(cases[middle].shape[1:]) // 8) * 8, LARGEST_SIDE)
    batch = np.zeros((BATCH_PIXELS // side**2, CHANNELS[0] + 2, side, side), np.float32)
    for row in batch:
        case = cases[np.clip(middle + rng.integers(-reach, reach + 1), 0, len(cases) - 1)]
        case = np.rot90(case[..., :: rng.choice([-1, 1])], rng.integers(4), (1, 2))
        top, left = (rng.integers(max(size - side + 1, 1)) for size in case.shape[1:])
        case = case[:, top : top + side, left : left + side]
        filled = windows.whole(case.shape[1:])
        row[:-1, *filled], row[-1, *filled] = case, 1
    return torch.from_numpy(batch)


def trained(cases, steps):
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.02)
    cases = sorted(cases, key=lambda case: max(case.shape[1:]))
    for step in trange(steps, mininterval=30):
        done = step / steps
        optimiser.param_groups[0]["lr"] = RATE * min(30 * done + 0.02, 1, 1.5 * (1 - done))
        batch = batch_of(cases, rng)
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network(batch[:, :-2].contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(
            log_odds.float(), *batch[:, -2:].unbind(1)
        ).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output")
    parser.add_argument("--cache", help="a folder that keeps the cases between runs")
    options = parser.parse_args()
    jobs = map(delayed(Memory(options.cache, verbose=0).cache(cases_of)), range(SPECIES))
    families = tqdm(Parallel(-1, return_as="generator")(jobs), total=SPECIES, mininterval=30)
    # The last input plane is the patchiness: the network is never asked about speckle.
    cases = [case for case in chain.from_iterable(families) if case[-2, 0, 0] >= PATCHY]
    layers = trained(cases, STEPS).layers
    arrays = chain.from_iterable((one.weight.permute(0, 2, 3, 1), one.bias) for one in layers)
    np.savez(options.output, *(array.detach().half().contiguous().numpy() for array in arrays))


if __name__ == "__main__":
    main()
