"""One training run: learn without the held-out shapes, try those, then learn from all."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..correction.corrector import Corrector
from ..inference.typicality import plausibility
from ..models.base import Examples, Model
from ..models.blends import FEWEST_TO_HIDE
from ..record import Record
from ..registration.blending import blended, filled
from ..registration.fitting import Fitter
from ..registration.gallery import Gallery
from ..storage import archive
from .adapting import adaptation_of
from .alignment import Alignment
from .shapes import Shape
from .streaming import Stream

# The first stage's share of the progress bar, before a second stage and before a stream.
FIRST_SHARE, SAMPLE_SHARE = 0.55, 0.1
CHECKPOINT_SECONDS = 20.0


class Run:
    """The state of the two stages, which a checkpoint file can carry over an interruption."""

    def __init__(
        self,
        model: Model,
        examples: Examples,
        checkpoint: str | PathLike[str] | None,
        rng: np.random.Generator,
        report: Callable[[float], object],
    ) -> None:
        self._model, self._examples, self._rng, self._report = model, examples, rng, report
        self._trials: dict[str, Any] | None = None
        self._path, self._saved = None if checkpoint is None else Path(checkpoint), time.monotonic()
        if self._path:
            digest = hashlib.sha256(repr(model).encode())
            digest.update(examples.counts.data)
            digest.update(b"" if examples.seeds is None else examples.seeds.tobytes())
            self._job = digest.hexdigest()
            if self._path.exists():
                self._resume(self._path)

    def finish(
        self,
        aligned: Alignment,
        held_out: dict[int, Shape],
        stream: Stream | None,
        record: Record,
    ) -> tuple[Fitter, Record]:
        """The trained model in its frame, and the record of what the held-out shapes showed.

        With a stream, the model never learns from those: it has plenty.
        """
        known = self._examples.without(list(held_out))

        def fitter(examples: Examples) -> Fitter:
            usual = examples.without(list(aligned.suspects))
            shapes = filled(usual.counts)
            hides = record.shapes >= FEWEST_TO_HIDE
            gallery = blended(shapes, usual.source[: len(shapes)]) if hides else Gallery(shapes)
            return Fitter(self._model, aligned.frame, aligned.space, gallery)

        def trials() -> dict[str, Any]:
            if not held_out:
                return {}
            blind, shapes = fitter(known), list(held_out.values())
            poses = [aligned.poses[index] for index in held_out]
            corrector = Corrector(blind, replace(record, placement=None))  # they are cropped
            return {
                "held_out": plausibility(blind, [one.scene for one in shapes], poses).tolist(),
                **adaptation_of(corrector, shapes, np.random.default_rng(0)),
            }

        if stream is not None:
            self._learn(known, 0, SAMPLE_SHARE)
            minibatches = stream.minibatches(fitter(known), self._between(SAMPLE_SHARE, 1))
            self._model = self._model.learn_more(minibatches)
            self._trials = trials()
        else:
            if held_out and self._trials is None:
                self._learn(known, 0, FIRST_SHARE)
                self._trials = trials()
            self._learn(self._examples, FIRST_SHARE if held_out else 0, 1)
        if self._path:
            self._path.unlink(missing_ok=True)
        found: Any = {name: tuple(map(tuple, rows)) for name, rows in (self._trials or {}).items()}
        return fitter(self._examples), replace(record, **found)

    def _between(self, start: float, end: float) -> Callable[[float], object]:
        """Reports a stage's progress as that of the whole."""
        return lambda done: self._report(start + (end - start) * done)

    def _learn(self, examples: Examples, start: float, end: float) -> None:
        def progress(done: float, snapshot: Callable[[], Model] | None = None) -> None:
            self._between(start, end)(done)
            if self._path and snapshot and time.monotonic() - self._saved >= CHECKPOINT_SECONDS:
                settings, arrays = snapshot().to_arrays()
                header = {"job": self._job, "settings": settings, "trials": self._trials}
                archive.write(self._path, header, arrays)
                self._saved = time.monotonic()

        self._model = self._model.learn(examples, self._rng, progress)

    def _resume(self, path: Path) -> None:
        with archive.reading(path) as (header, arrays):
            if header.get("job") != self._job:
                raise archive.ModelFileError(
                    "is no checkpoint of this training; use the same masks and options, "
                    "or name another file"
                )
            self._model = self._model.from_arrays(header["settings"], arrays)
            self._trials = header.get("trials")
