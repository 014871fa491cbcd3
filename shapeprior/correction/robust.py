"""The robust loop: repair the observation with the prediction, and predict from the repair."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, blur, warp
from ..geometry.windows import Window
from ..protocol import render
from ..registration.fitting import Estimate, Fitter
from ..registration.observation import Observation
from .blocks import IMPLAUSIBLE, Blocks
from .polishing import polished
from .repair import Noise, repair

F = np.float32
ROUNDS = 3
SETTLED = 0.002  # of the mask's area: the change in a round at which the loop ends
TEMPER, DOUBT = 0.19, 0.06  # of the repaired mask, as the model reads it
GUIDE_LIMIT = 4.5  # nats
GUIDE_SHARE, LOCAL_GUIDE_SHARE = 0.18, 0.5  # that the first prediction keeps in later ones
VOTE_WEIGHT, DETAIL_WEIGHT = 1.3, 1.8  # under speckle: of the gallery, and of nearby pixels
NEAR, FAR = 0.85, 2.0  # blocks: those pixels count as far as they differ from their surroundings
PATCHY = 0.5  # the patchiness below which errors are taken for speckle
SPOILED = 0.02  # of the mask's area: a cut that changed less is left as it is
CONTEXT = 6  # blocks around the shape that the network sees
SOFT_SIGN = 4.0  # nats: the scale on which it is shown log-odds
BELIEVED = 4.0  # the least log-odds of a pixel that the repair leaves as it was observed
REPAIRED = 0.5  # and of one that it changes


@dataclass(frozen=True)
class Draft:
    """Where cut and model came to rest. The maps are of the blocks."""

    estimate: Estimate
    blocks: Blocks
    guide: np.ndarray
    """The log-odds that the loop began with."""
    log_odds: np.ndarray
    mask: np.ndarray
    noise: Noise

    def planes(self) -> tuple[Window, np.ndarray]:
        """The blocks around the shape, and the network's input there."""
        shape, predictions = self.mask.shape, np.array([self.guide, self.log_odds])
        near = windows.bounds(self.mask | (self.log_odds > IMPLAUSIBLE)) or windows.whole(shape)
        near = windows.clipped(windows.grown(near, CONTEXT), shape)
        maps = [self.blocks.votes, 2 * self.mask - 1, *np.tanh(predictions / SOFT_SIGN)]
        numbers = [*np.sqrt(self.noise.rates), self.noise.patchiness]
        return near, np.stack(np.broadcast_arrays(*(m[near] for m in maps), *numbers), dtype=F)

    def needs_polish(self) -> bool:
        """Whether this is an image, in which there were patches to repair."""
        votes = self.blocks.votes
        changed = np.count_nonzero(np.where(self.mask, votes < 0, votes > 0))
        is_spoiled = bool(changed > SPOILED * np.count_nonzero(self.mask))
        return votes.ndim == 2 and is_spoiled and self.noise.patchiness >= PATCHY


def drafted(fitter: Fitter, observation: Observation, estimate: Estimate) -> Draft:
    """Let the cut and the model take turns."""
    blocks = Blocks(observation, fitter.matrix(estimate.pose), fitter.frame.grid)
    log_odds = blocks.read(estimate.posterior.log_odds, fitter.matrix(estimate.pose))
    guide = log_odds.clip(-GUIDE_LIMIT, GUIDE_LIMIT)
    telling = _without_bystander(blocks.votes, log_odds)
    noise = Noise.estimate(telling, guide)
    share = GUIDE_SHARE
    if noise.patchiness < PATCHY:
        guide, share = _local_guide(fitter, blocks, estimate, noise), LOCAL_GUIDE_SHARE

    def repaired() -> tuple[np.ndarray, Noise]:
        blended = log_odds + F(share) * (guide - log_odds)
        noise = Noise.estimate(telling, blended)
        return repair(blocks.votes, blended, noise, blocks.size), noise

    mask, noise = repaired()
    for _ in range(ROUNDS):
        estimate = fitter.step(blocks.repaired(mask), estimate, doubt=DOUBT, temper=TEMPER)
        log_odds = blocks.read(estimate.posterior.log_odds, fitter.matrix(estimate.pose))
        last, (mask, noise) = mask, repaired()
        if np.count_nonzero(mask != last) <= SETTLED * np.count_nonzero(mask):
            break
    return Draft(estimate, blocks, guide, log_odds, mask, noise)


def robust_estimate(
    fitter: Fitter, observation: Observation, estimate: Estimate
) -> tuple[Estimate, Window, np.ndarray]:
    """The final estimate, and in a window the evidence that is left to believe."""
    draft = drafted(fitter, observation, estimate)
    estimate, blocks, mask = draft.estimate, draft.blocks, draft.mask
    if draft.needs_polish():
        near, planes = draft.planes()
        mask = windows.pasted(polished(planes) > 0, near, mask.shape, False)
        estimate = fitter.step(blocks.repaired(mask), estimate, doubt=DOUBT, temper=TEMPER)
    to_grid = np.linalg.solve(fitter.matrix(estimate.pose), block_matrix(blocks.window))
    prediction = render(estimate.posterior.log_odds, to_grid, blocks.pixels.shape)
    sign = 2 * blocks.at_full_resolution(mask, prediction).astype(F) - 1
    as_observed = F(BELIEVED) * (blocks.pixels * sign > 0)
    belief = np.maximum(sign * prediction + as_observed, np.maximum(as_observed, REPAIRED))
    return estimate, blocks.window, sign * belief - prediction


def _without_bystander(votes: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """One separate object nearby says nothing of the errors on this one, so it is not counted."""
    labels, count = ndi.label(votes > 0)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)
    sizes[0] = sizes[labels[log_odds > -1]] = 0
    return np.where(labels == sizes.argmax(), F(-1), votes) if sizes.any() else votes


def _local_guide(fitter: Fitter, blocks: Blocks, estimate: Estimate, noise: Noise) -> np.ndarray:
    """Speckle leaves no outline to follow, but every small neighbourhood still picks its shapes."""
    matrix = fitter.matrix(estimate.pose)
    evidence = blocks.votes * np.where(blocks.votes > 0, *noise.surprise.astype(F))
    on_grid = Pyramid(evidence[None], blocks.matrix).on_grid(matrix, fitter.frame.grid)[0]
    to_grid = np.linalg.solve(matrix, blocks.matrix)
    vote = warp(fitter.gallery.local_vote(on_grid), to_grid, blocks.votes.shape, None)
    detail = blur(evidence, NEAR) - blur(evidence, FAR)  # what the shapes' vote smooths away
    return F(VOTE_WEIGHT) * vote + F(DETAIL_WEIGHT) * detail
