"""One training run: learn without the held-out shapes, score those, then learn from all."""

import hashlib
import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np

from ..models.base import Examples, Model
from ..prior import archive
from ..prior.fitting import Fitter
from ..prior.gallery import Gallery
from ..prior.quality import plausibility
from .alignment import Alignment
from .shapes import Shape
from .streaming import Stream

FIRST_SHARE = 0.65  # of the work, for the progress bar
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
        self._scores: list[float] | None = None
        self._path, self._saved = None if checkpoint is None else Path(checkpoint), time.monotonic()
        if self._path:
            digest = hashlib.sha256(repr(model).encode())
            digest.update(examples.counts.data)
            digest.update(b"" if examples.seeds is None else examples.seeds.tobytes())
            self._job = digest.hexdigest()
            if self._path.exists():
                self._resume(self._path)

    def finish(
        self, shapes: list[Shape], aligned: Alignment, held_out: np.ndarray, stream: Stream | None
    ) -> tuple[Fitter, tuple[float, ...]]:
        """The trained model in its frame, and the sorted scores of the held-out shapes.

        With a stream, the model never learns from those: it has plenty.
        """
        gallery = Gallery.of(self._examples.counts, aligned.suspects)

        def fitter() -> Fitter:
            return Fitter(self._model, aligned.frame, aligned.space, gallery)

        def scores() -> list[float]:
            scenes, poses = (
                [shapes[i].scene for i in held_out],
                [aligned.poses[i] for i in held_out],
            )
            return plausibility(fitter(), scenes, poses).tolist() if held_out.size else []

        if stream is not None:
            self._learn(self._examples.without(held_out), 0, 0.1)
            self._model = self._model.learn_more(
                stream.minibatches(fitter(), lambda done: self._report(0.1 + 0.9 * done))
            )
            self._scores = scores()
        else:
            first = FIRST_SHARE if held_out.size else 0.0
            if held_out.size and self._scores is None:
                self._learn(self._examples.without(held_out), 0, first)
                self._scores = scores()
            self._learn(self._examples, first, 1)
        if self._path:
            self._path.unlink(missing_ok=True)
        return fitter(), tuple(sorted(self._scores or ()))

    def _learn(self, examples: Examples, start: float, end: float) -> None:
        def progress(done: float, snapshot: Callable[[], Model] | None = None) -> None:
            self._report(start + (end - start) * done)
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
