"""Weighing a segmenter's output against the prior.

A sharp map is overruled only around its faults; a noisy one yields to the shape everywhere. The
constants were fitted together, on classifiers' maps and on spoiled and sound masks of lungs, horses
and made-up animals.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.overlap import overlap
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..protocol import Fit
from .faults import Suspicion, anchored, size_of
from .look import Look
from .shape_term import MASK_EVIDENCE, logit

F = np.float32


class _ByNoise(NamedTuple):
    """A setting's value for a sharp map, and for a wholly noisy one."""

    sharp: float
    noisy: float

    def at(self, noise: float) -> float:
        return self.sharp + noise * (self.noisy - self.sharp)


FIRST_SUSPICION = Suspicion(reach=0.1, sure=2.9, of_gaps=13.0, of_clutter=16.0)
LAST_SUSPICION = Suspicion(reach=0.1, sure=1.2, of_gaps=10.0, of_clutter=12.0)
VOTES_PER_COUNT = _ByNoise(1.1, 4.4)
ANCHOR = _ByNoise(0.12, 0.22)
PULL = _ByNoise(0.0095, 0.7)  # votes for each nat of the prediction
PULL_IN_DOUBT = 0.034  # and more where the map is distrusted
GUIDE_SHARE = 0.67  # of the robust fit, against the close one, in judging the faults at last
SHAPE_BIAS = 0.28  # nats: models fall short of thin parts
SMOOTHING = 0.5  # blocks
RELIEF, RELIEF_CENTER, RELIEF_WIDTH = 1.9, 0.45, 0.062  # the last as a share of the object's size
# An unsure map marks the outline by a step, at whatever height. The shape is drawn to such steps.
EDGE_LIMIT = 3.9  # nats
EDGE_REACH, EDGE_WIDTH = 0.035, 0.017  # of the object's size: for the fit, and for the result
EDGES_FOR_FIT, EDGES_FOR_RESULT = 3.0, 1.0
INERTIA = 0.45  # of the last fit's log-odds
EDGE_TEMPER = 0.2  # a block's worth in counts, halved
HALF_NOISY = 0.1  # the typical 4p(1 - p) inside the shape, of a map whose noise is one half
DEEP, TYPICAL, BEST = 1.5, 0.6, 0.95  # log-odds; and quantiles of the votes there
SHARP = 0.1  # the most noise of a map that may be sound
GRAINY, GRAIN_BLUR = 0.1, 1.5  # a typical step between blocks, from which votes are averaged first
TRACE = 0.01  # of the object in a block, from which some of its pixels may be object
SOUND = 0.975  # its overlap with its own robust fit
RARE = 0.002  # a share of faults at which a calibrated segmenter is half as suspect


@dataclass(frozen=True)
class Mend:
    """A repair that can be made at any resolution."""

    answers: np.ndarray
    """For each block, the mended vote of a pixel that votes 1, 0 or -1: see `answered`."""
    trust: np.ndarray
    window: Window
    """The pixels that may be object once mended."""
    fit: Fit
    """To the image."""


def mended(look: Look, weight: float, faults: tuple[float, ...]) -> Mend:
    """`faults` are the segmenter's usual shares of gaps and of clutter, if those are known."""
    term, guide = look.term(), look.fit.object_log_odds
    raw_votes = 2 * look.inside - 1
    noise = _noise(raw_votes, guide) * min(weight, 1)
    votes = _without_grain(raw_votes)
    sound, is_foreign = _checked(look) if noise < SHARP else (F(0), False)

    def trust_by(log_odds: np.ndarray, suspicion: Suspicion) -> np.ndarray:
        return np.maximum(_scaled(suspicion, weight, faults).trust_by_side(votes, log_odds), sound)

    def cleaned_by(log_odds: np.ndarray) -> np.ndarray:
        trust = np.where(votes > 0, *trust_by(log_odds, FIRST_SUSPICION))
        return trust * votes + F(RELIEF * noise) * _relief(votes, trust, log_odds)

    guide = term.infer(F(MASK_EVIDENCE) * cleaned_by(guide), look.fit).object_log_odds
    inside = anchored(cleaned_by(guide), guide, 1 / VOTES_PER_COUNT.at(noise), ANCHOR.at(noise))
    fit = term.sharpen(_with_parts(inside, look))
    log_odds = fit.object_log_odds

    by_side = trust_by(log_odds + F(GUIDE_SHARE) * (guide - log_odds), LAST_SUSPICION)
    trust = np.where(votes > 0, *by_side)
    edges = partial(_edges, logit((1 + votes) / 2, EDGE_LIMIT), trust, size_of(log_odds > 0))
    if noise > SHARP:
        drawn = np.tanh(F(INERTIA) * log_odds + F(EDGES_FOR_FIT * noise) * edges(EDGE_REACH))
        fit = term.sharpen(_with_parts(F(0.5) + F(EDGE_TEMPER) * drawn, look))
        log_odds = fit.object_log_odds

    # A block on the rim of a fault holds pixels of both sides, and each keeps its own side's trust.
    pull = F(max(weight, 1) * PULL.at(noise)) + F(PULL_IN_DOUBT) * (1 - by_side)
    soft = blur(trust * votes, SMOOTHING) + F(EDGES_FOR_RESULT) * edges(EDGE_WIDTH)
    (if_object, if_background), own = pull * (log_odds + F(SHAPE_BIAS)), F(1 - noise) * by_side
    answers = np.stack(
        [if_object + own[0], (if_object + if_background) / 2, if_background - own[1]]
    )
    answers += F(noise) * soft
    possible = windows.bounds(np.where(look.inside > TRACE, answers[0], answers[2]) > -0.5)
    view = look.view
    blocks = windows.clipped(windows.grown(possible or windows.whole(view.shape), 2), view.shape)
    status = look.verdict(fit)
    fit = replace(view.lifted(fit), status="poor_fit" if is_foreign and status == "ok" else status)
    return Mend(answers, trust, view.in_pixels(blocks), fit)


def answered(answers: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The mended votes, given `Mend.answers` at their resolution."""
    if_object, if_unsure, if_background = answers
    return if_unsure + np.abs(votes) * (np.where(votes > 0, if_object, if_background) - if_unsure)


def _without_grain(votes: np.ndarray) -> np.ndarray:
    grain = float(np.median(np.abs(votes - np.roll(votes, 1))))
    if grain <= GRAINY:
        return votes
    smooth = blur(votes, GRAIN_BLUR * grain**0.5)
    return (smooth / np.quantile(np.abs(smooth), BEST)).clip(-1, 1)


def _noise(votes: np.ndarray, log_odds: np.ndarray) -> float:
    """From 0 to 1: how far the map typically falls short of its own best, deep inside the shape."""
    if not (core := np.abs(votes[log_odds > DEEP])).size:
        return 0.0
    typical, best = np.quantile(core, [TYPICAL, BEST]).tolist()
    doubt = 1 - (typical / best) ** 2 if best else 1.0
    return doubt / (doubt + HALF_NOISY)


def _checked(look: Look) -> tuple[np.ndarray, bool]:
    """Where a sharp map needs no repair, if that is nearly everywhere; and if it is another object.

    An unusual shape contradicts the prediction as a fault does, but it has no stray edges, by which
    the robust fit goes.
    """
    term, mask = look.term(), look.inside > 0.5
    term.fit = look.fit
    fit = term.repair(mask)
    is_sound = not look.is_severed and overlap(fit.mask, mask) > SOUND
    is_foreign = fit.status == "poor_fit"
    return ndi.minimum_filter(fit.mask == mask, 3) * F(is_sound), is_foreign


def _relief(votes: np.ndarray, trust: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """How far votes stand out from their surroundings: classifiers round tips and fill notches."""
    filled = trust * votes + (1 - trust) * np.tanh(log_odds)
    return F(RELIEF_CENTER) * filled - blur(filled, RELIEF_WIDTH * size_of(log_odds > 0))


def _edges(log_odds: np.ndarray, trust: np.ndarray, size: float, width: float) -> np.ndarray:
    """Positive just inside a step of the map's log-odds, and negative just outside it."""
    return trust * (blur(log_odds, SMOOTHING) - blur(log_odds, np.hypot(SMOOTHING, width * size)))


def _scaled(suspicion: Suspicion, weight: float, faults: tuple[float, ...]) -> Suspicion:
    gaps, clutter = (share / (share + RARE) for share in faults) if faults else (1, 1)
    return replace(
        suspicion,
        of_gaps=suspicion.of_gaps * weight * gaps,
        of_clutter=suspicion.of_clutter * weight * clutter,
    )


def part_scores(seen: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The parts that were seen, and the predicted ones where nothing was."""
    return F(0.05) * predicted + (seen if len(seen) else 0)


def _with_parts(inside: np.ndarray, look: Look) -> np.ndarray:
    if not len(look.parts):
        return inside
    scores = part_scores(look.parts, look.view.part_shares(look.view.lifted(look.fit)))
    return np.stack([1 - inside, *(inside * scores / scores.sum(0))]).clip(0, 1)
