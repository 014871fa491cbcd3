"""What training tells the corrector: where shapes lie, and how far this model can be trusted."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from ..correction.adaptation import Weights, adapted, learn_weights
from ..correction.corrector import Corrector
from ..correction.errors import Errors
from ..correction.network import Answer
from ..dice import trial_errors
from ..geometry import windows
from ..geometry.pose import as_floats
from ..geometry.resample import blur, resized_matrix
from ..inference.results import Results
from ..models.blends import FEWEST_TO_HIDE
from ..record import Placement
from ..registration.observation import Observation
from .shapes import Shape

THUMBNAIL = 32  # cells along each axis of a placement
TRIALS = {2: 48, 3: 4}  # spoiled masks: about a second and a half


def placement_of(shapes: list[Shape]) -> Placement | None:
    """None unless there are enough shapes to hide each other, in images of one size."""
    size = shapes[0].image_shape
    if len(shapes) < FEWEST_TO_HIDE or any(shape.image_shape != size for shape in shapes):
        return None
    thumbnail = tuple(min(side, THUMBNAIL) for side in size)
    matrix = resized_matrix(windows.whole(size), thumbnail)
    shares = np.mean([shape.scene.on_grid(matrix, thumbnail)[1:] for shape in shapes], 0)
    return Placement(size, np.array([np.rint(255 * blur(one, 1)) for one in shares], np.uint8))


def adaptation_of(
    corrector: Corrector, unseen: list[Shape], rng: np.random.Generator
) -> dict[str, Weights]:
    """The record's fields from simulated errors on shapes that the model has not learned from."""
    trials = list(_trials(corrector, unseen, rng))
    labels = len(unseen[0].scene.counts) - 1
    weights = learn_weights(((a, true) for _, a, true in trials if not a.is_sound), labels)
    fit_of = Results(corrector.fitter, tuple(range(1, labels))).corrected
    errors = (
        trial_errors(fit_of(seen, adapted(a, weights).harmless()), true) for seen, a, true in trials
    )
    # Simulated errors tell how far off the expected Dice may be, but not to which side.
    mirrored = (as_floats(sign * np.array(row)) for row in errors for sign in (1, -1))
    return {"adaptation": weights, "dice_errors": tuple(mirrored)}


def _trials(
    corrector: Corrector, unseen: list[Shape], rng: np.random.Generator
) -> Iterator[tuple[Observation, Answer, np.ndarray]]:
    for trial, shape in enumerate(islice(cycle(unseen), TRIALS[len(unseen[0].image_shape)])):
        scene = shape.scene
        in_image = windows.footprint(np.linalg.inv(scene.matrix), shape.image_shape)
        counts = scene.counts[:, *windows.clipped(in_image, scene.counts.shape[1:])]
        has_parts = len(counts) > 2
        classes = np.delete(counts, 1, 0) if has_parts else counts
        labels, pixel = classes.argmax(0), np.diag(scene.matrix)[:-1] * (shape.spacing or 1.0)
        if not labels.any():
            continue
        errors = Errors(labels, len(classes), pixel, rng)
        truth = errors.one_hot(labels)
        output = errors.draw() if trial % 4 else truth
        seen = Observation.of_classes(output, as_floats(pixel))
        if (answer := corrector.correct(seen, None, None)) and answer.is_object:
            yield seen, answer, np.stack([1 - truth[0], *truth[1:]]) > 0
