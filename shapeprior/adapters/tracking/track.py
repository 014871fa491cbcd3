"""One object's state. Looking at a frame changes nothing; accepting what was seen does."""

from dataclasses import replace

import numpy as np

from ...appearance.features import Exposure
from ...geometry import windows
from ...kernels.logistic import sigmoid
from . import cutting
from .appearance import Appearance, Portrait
from .clues import Clues
from .motion import Course, Flow, camera_motion, comoving
from .posing import Poser, predicted, transformed
from .scenery import Depths, Plate
from .sighting import BARELY_SEEN, IN_FULL_VIEW, MOSTLY_SEEN, Sighting
from .silhouettes import Place, Silhouettes
from .view import F, View, grow, shift

# Measurements of place and size count with this power of the share that is seen. An occluder
# drags the flow and the centroid towards itself long before it hides much.
CAUTION = 5
SIZE_RATE = 0.1  # slow, as a stride changes a shape's radius and not its size
ZOOM_RATE = 0.7  # of the flow's zoom, which keeps up with an object that comes or goes
PRIOR_SAY = 0.3  # the prior's share in the completed shape; the rest is the object's own past
USER_TRUST = 8.0  # a mask from the user teaches as much as this many frames
RIM = 3  # blocks around a user's mask that are taken to lie behind it
FRINGE = 2  # blocks around the object that are not learned into the plate
REFUTATION = 20  # the weight of a supposed occluder that the object then passes in front of


class Track:
    """All that is known of an object. Its size does not grow with the video's length."""

    def __init__(self, frame: np.ndarray, poser: Poser) -> None:
        self.exposure, self.appearance = Exposure.of(frame), Appearance()
        self._poser, self._depths, self._course = poser, Depths(), Course()

    def believe(self, frame: np.ndarray, mask: np.ndarray, visible: np.ndarray) -> None:
        """Go on from these masks of the frame, which are not empty."""
        self.fit = self._poser.first(mask)
        self.silhouettes, self.portrait = Silhouettes(), Portrait()
        view = View.around(windows.bounds(mask) or (), frame, self.exposure)
        whole, shown = view.read(mask), view.read(visible)
        if not shown.any():  # thinner than a block
            whole = shown = view.read(grow(mask, view.factor))
        hidden, foreign = whole & ~shown, ~view.inside
        plate, place, cover = Plate.blank(view), Place.of(whole, view), (hidden | foreign).astype(F)
        rim = grow(whole, RIM) & ~whole
        self._depths.learn(view.colours[rim], view.colours[hidden], whole.sum() / USER_TRUST)
        self._learn(
            Sighting(plate, place, shown, whole.astype(F), cover, foreign, hidden), USER_TRUST
        )

    def look(self, frame: np.ndarray, clues: Clues) -> Sighting:
        """Where the object's motion leads."""
        last, stride = self.last, self._course.stride
        view = self._view(frame, replace(last.place, center=last.place.center + stride))
        background = ~grow(last.whole, FRINGE) & ~last.foreign
        camera = camera_motion(last.view, background, view, last.plate.camera)
        flow = Flow.between(last.view, view, stride)
        inside, outside = flow.carried(last.visible), flow.carried(~last.possible)
        carried = inside > 0.5

        center, zoom = self._course.coasted(last.place.center, camera), np.hypot(*camera[0, :2])
        heading = last.place.heading
        if measured := flow.of(carried & view.inside, view):
            (move, growth, turn), trust = measured, last.seen**CAUTION
            center += trust * (last.place.center + move - center)
            zoom += ZOOM_RATE * trust * (growth - zoom)
            heading += trust * turn
        place = Place(center, last.place.radius * zoom, last.place.facing, heading)

        plate = last.plate.moved(view, camera)
        moving = comoving(last.view, view, camera, last.place.motion_to(place))
        gain = cutting.motion_gain(plate.evidence(), moving, inside - outside, flow.trust)
        return self._sight(plate, place, clues, gain, carried)

    def look_at(
        self, frame: np.ndarray, place: Place, camera: np.ndarray, clues: Clues
    ) -> Sighting:
        """At a place that the object's motion does not lead to."""
        plate = self.last.plate.moved(self._view(frame, place), camera)
        gain = cutting.motion_gain(np.minimum(plate.evidence(), 0))  # the plate may be stale
        return self._sight(plate, place, clues, gain, np.zeros(gain.shape, bool))

    def _view(self, frame: np.ndarray, place: Place) -> View:
        last = self.last
        blocks = windows.bounds(last.possible) or windows.whole(last.view.shape)
        to_frame = last.place.motion_to(place) @ last.view.matrix @ shift(windows.start_of(blocks))
        box = windows.footprint(to_frame, windows.shape_of(blocks))
        return View.around(box, frame, self.exposure, last.view.factor)

    def _sight(
        self, plate: Plate, place: Place, clues: Clues, gain: np.ndarray, carried: np.ndarray
    ) -> Sighting:
        """Cut out what is visible, move the forecast onto it, and work out what hides the rest."""
        view, forecast = plate.view, self.silhouettes.forecast()
        shape = place.to_view(forecast, view)
        prior = predicted(transformed(self.fit, self.last.place.motion_to(place)), view)
        gain += cutting.colour_gain(self.appearance.evidence(view, place))
        gain += self._poser.weight * cutting.shape_gain(shape, sigmoid(prior))
        gain += clues.evidence(view, place)
        foreign = clues.foreign(view, shape)
        visible = cutting.visible_blocks(
            view, gain, carried | (shape > 0.3), ~foreign, place.radius
        )

        sighting = Sighting.of(plate, place, visible, shape, self._depths.cover(view), foreign)
        place = place.aligned(forecast, sighting.votes(), view, self.last.seen)
        sighting = replace(sighting, place=place, shape=place.to_view(forecast, view))
        core = place.to_view(self.silhouettes.core(), view) > 0.5
        if self.last.seen > MOSTLY_SEEN and not visible[core].any():
            return sighting  # nothing slips behind a thing so fast: it may as well be gone
        return sighting.expecting(core)

    def accept(self, sighting: Sighting, jumped: bool) -> None:
        """Complete the sighting by the prior, move on to it and learn from it."""
        last, view, seen, place = self.last, sighting.view, sighting.seen, sighting.place
        expected = transformed(self.fit, last.place.motion_to(place))
        self.fit = self._poser.follow(
            expected, view, sighting.evidence(), seen > IN_FULL_VIEW, jumped
        )
        say = min(PRIOR_SAY * self._poser.weight, 1)
        shape = (1 - say) * sighting.shape + say * sigmoid(predicted(self.fit, view))
        sighting = replace(sighting, shape=shape)

        if seen > BARELY_SEEN:
            measured, trust = Place.of(sighting.whole, view), seen**CAUTION
            center = place.center + trust * (measured.center - place.center)
            radius = place.radius + SIZE_RATE * trust * (measured.radius - place.radius)
            sighting = replace(sighting, place=replace(place, center=center, radius=radius))
        if jumped:
            self._course = Course()
        else:
            ends = last.place.center, sighting.place.center
            self._course.steer(*ends, sighting.plate.camera, last.seen * seen)
            if seen > BARELY_SEEN:
                self._learn_depths(sighting)
        self._learn(sighting, sighting.seen**2 * (seen > BARELY_SEEN))

    def _learn_depths(self, sighting: Sighting) -> None:
        view, plate, visible = sighting.view, sighting.plate, sighting.visible
        was_there = view.carried(self.last.visible, self.last.view, plate.camera) > 0.5
        behind = [
            view.colours[was_there & ~sighting.possible & ~sighting.foreign],
            plate.colours_under(grow(visible, -1))[::2],
            plate.colours_under(visible & (plate.depth > 0.5)).repeat(REFUTATION),
        ]
        area = int(np.count_nonzero(sighting.whole))
        self._depths.learn(np.concatenate(behind), view.colours[sighting.missing], area)

    def _learn(self, sighting: Sighting, trust: float) -> None:
        """Only visible blocks teach what the object looks like, so an occluder never does."""
        view, place = sighting.view, sighting.place
        visible, known = sighting.visible, sighting.known
        self.appearance.learn(view, place, visible, ~(sighting.possible | sighting.foreign), trust)
        if trust > MOSTLY_SEEN:
            self.portrait.learn(view, place, visible)
        cells = place.to_cells(np.where(known, visible, sighting.shape), view)
        self.silhouettes.add(cells, 1 - place.to_cells(~known, view))
        background = ~(grow(sighting.possible, FRINGE) | sighting.foreign)
        plate = sighting.plate.updated(background, visible, sighting.missing & (trust > 0))
        self.last = replace(sighting, plate=plate)
