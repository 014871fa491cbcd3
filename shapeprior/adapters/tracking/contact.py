"""Objects that touch or cross: which block shows which, and where each of them lies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...geometry import windows
from ...geometry.resample import blur
from ..view import View
from . import settings
from .picture import F, dilated
from .sighting import Sighting
from .silhouettes import GRID, aligned
from .track import Reader, Track


@dataclass(frozen=True)
class Layer:
    """A map that is zero beyond a window of the frame."""

    window: windows.Window
    read: Reader

    @classmethod
    def of(cls, values: np.ndarray, own: View) -> "Layer":
        return cls(own.window, lambda view: view.read(values, own.matrix))

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "Layer":
        box = windows.bounds(mask) or windows.whole((0, 0))
        return cls(box, lambda view: view.reduced(mask.__getitem__))

    def meets(self, view: View) -> bool:
        pairs = zip(self.window, view.window, strict=True)
        return all(one.start < other.stop and other.start < one.stop for one, other in pairs)


Layers = dict[int | None, Layer]
"""By id. None stands for all that the caller has excluded."""


def others_than(number: int, layers: Mapping) -> Reader:
    return partial(_highest, [layer for n, layer in layers.items() if n != number])


def _highest(layers: Iterable[Layer], view: View) -> np.ndarray:
    highest = np.zeros(view.shape, F)
    for layer in layers:
        if layer.meets(view):
            np.maximum(highest, layer.read(view), out=highest)
    return highest


def excluding(sighting: Sighting, excluded: Layer) -> Sighting:
    """Another object's blocks hide this one. So do those near them, as its mask may be stale."""
    theirs = excluded.read(sighting.picture.view)
    theirs = np.maximum(theirs, dilated(theirs, settings.PATCH // 2) * (sighting.forecast < 0.5))
    visible = sighting.visible * (1 - theirs)
    whole = np.maximum(visible, theirs * sighting.forecast + (1 - theirs) * sighting.whole)
    return replace(sighting, visible=visible, whole=whole, cover=np.maximum(sighting.cover, theirs))


def shared_out(found: dict[int, Sighting], tracks: dict[int, Track]) -> dict[int, Sighting]:
    """Give each block to one object, which hides the others there.

    The network can tell objects of different colours apart. Of look-alikes it is sure only of the
    union, so their silhouettes are moved until together they cover that.
    """
    shown = {n: Layer.of(one.visible, one.picture.view) for n, one in found.items()}
    theirs = {n: others_than(n, shown)(one.picture.view) for n, one in found.items()}
    touching = {
        n: one
        for n, one in found.items()
        if np.vdot(dilated(theirs[n]), np.maximum(one.visible, one.forecast)) > 1
    }
    alike = {
        n: max(
            (
                tracks[n].colours.likeness(tracks[m].colours.of_object) ** 2
                for m in found
                if m != n and shown[m].meets(one.picture.view)
            ),
        )
        for n, one in touching.items()
    }
    unions = {n: np.minimum(one.visible + theirs[n], 1) for n, one in touching.items()}

    placed = dict(found)
    shapes = {n: Layer.of(one.forecast, one.picture.view) for n, one in found.items()}
    for number, one in [*touching.items()] * 2:  # the second round answers the others' moves
        view, union, silhouette = one.picture.view, unions[number], tracks[number].silhouettes
        votes = union * (1 - others_than(number, shapes)(view)) - (1 - union) * (1 - one.cover)
        votes += F(1 - alike[number]) * one.visible
        pose = aligned(one.pose, silhouette.forecast, votes, view.matrix)
        forecast = view.read(silhouette.forecast, pose.matrix @ GRID.matrix)
        placed[number] = replace(one, pose=pose, forecast=forecast)
        shapes[number] = Layer.of(forecast, view)

    claims = {}
    for number, one in placed.items():
        near = blur(one.forecast, one.pose.scale / one.picture.view.factors[0] / 3)
        share = F(alike.get(number, 0.0))
        claims[number] = (one.visible + share) * (near + 1 - share)
    rivals = {n: Layer.of(claims[n], one.picture.view) for n, one in placed.items()}
    for number, union in unions.items():
        one = placed[number]
        wins = claims[number] >= others_than(number, rivals)(one.picture.view)
        # An object gets no block that lies far from both its silhouette and its own mask.
        wins &= dilated(np.maximum(one.visible, one.forecast), 2) > 0.5
        visible, cover = union * wins, np.maximum(one.cover * (1 - union), union * ~wins)
        whole = one.whole + F(alike[number]) * (one.forecast - one.whole)
        shared = np.vdot(one.forecast, dilated(others_than(number, shapes)(one.picture.view), 2))
        placed[number] = replace(
            one,
            visible=visible,
            whole=np.maximum(visible, whole * cover),
            cover=cover,
            crowding=float(shared / one.area),
        )
    return placed
