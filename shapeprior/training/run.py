"""One training run: learn without the held-out shapes, score those, then learn from all."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..geometry.resample import Pyramid
from ..inference.typicality import plausibility
from ..models.base import Examples, Model
from ..registration.fitting import Fitter
from ..registration.gallery import Gallery
from ..storage import archive
from .alignment import Alignment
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
        self._scores: list[list[float]] | None = None
        self._path, self._saved = None if checkpoint is None else Path(checkpoint), time.monotonic()
        if self._path:
            digest = hashlib.sha256(repr(model).encode())
            digest.update(examples.counts.data)
            digest.update(b"" if examples.seeds is None else examples.seeds.tobytes())
            self._job = digest.hexdigest()
            if self._path.exists():
                self._resume(self._path)

    def finish(
        self, aligned: Alignment, held_out: dict[int, Pyramid], stream: Stream | None
    ) -> tuple[Fitter, tuple[tuple[float, ...], ...]]:
        """The trained model in its frame, and the scores of the held-out shapes.

        With a stream, the model never learns from those: it has plenty.
        """
        gallery = Gallery.of(self._examples.counts, aligned.suspects)

        def fitter() -> Fitter:
            return Fitter(self._model, aligned.frame, aligned.space, gallery)

        def scores() -> list[list[float]]:
            if not held_out:
                return []
            scenes, poses = list(held_out.values()), [aligned.poses[i] for i in held_out]
            sources = self._examples.source[: len(gallery.shapes)]
            barred = (*gallery.suspects, *np.flatnonzero(np.isin(sources, list(held_out))))
            blind = replace(fitter(), gallery=replace(gallery, suspects=barred))
            return plausibility(blind, scenes, poses).tolist()

        if stream is not None:
            self._learn(self._examples.without(list(held_out)), 0, SAMPLE_SHARE)
            minibatches = stream.minibatches(fitter(), self._between(SAMPLE_SHARE, 1))
            self._model = self._model.learn_more(minibatches)
            self._scores = scores()
        else:
            if held_out and self._scores is None:
                self._learn(self._examples.without(list(held_out)), 0, FIRST_SHARE)
                self._scores = scores()
            self._learn(self._examples, FIRST_SHARE if held_out else 0, 1)
        if self._path:
            self._path.unlink(missing_ok=True)
        return fitter(), tuple(map(tuple, self._scores or ()))

    def _between(self, start: float, end: float) -> Callable[[float], object]:
        """Reports a stage's progress as that of the whole."""
        return lambda done: self._report(start + (end - start) * done)

    def _learn(self, examples: Examples, start: float, end: float) -> None:
        def progress(done: float, snapshot: Callable[[], Model] | None = None) -> None:
            self._between(start, end)(done)
            if self._path and snapshot and time.monotonic() - self._saved >= CHECKPOINT_SECONDS:
                settings, arrays = snapshot().to_arrays()
                header = {"job": self._job, "settings": settings, "scores": self._scores}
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
            self._scores = header["scores"]
