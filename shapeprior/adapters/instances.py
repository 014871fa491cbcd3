"""The objects of one image, which may overlap."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..geometry import windows
from ..geometry.windows import Window
from ..protocol import Status


@dataclass(frozen=True, eq=False)
class Instance:
    """One object. Its maps cover `window` only: ``image[instance.window][instance.mask]``."""

    window: Window
    mask: np.ndarray = field(repr=False)
    """The whole shape, which may overlap others."""
    visible: np.ndarray = field(repr=False)
    """The part of `mask` that the input, or the division of its clump, gave to this object."""
    merged: bool
    """Whether it looks like several objects. Then it is left as it was."""
    status: Status
    """Unless it is "ok", the prior does not explain this shape, and it is not completed."""
    confidence: float
    """From 0 to 1, how much it is like one object. It ranks objects, and is no probability."""
    source: int
    """The id in the input, or the number of the mask's connected piece, that it came from."""

    @property
    def hidden(self) -> float:
        """The share of `mask` that is not `visible`."""
        return 1 - int(self.visible.sum()) / max(int(self.mask.sum()), 1)


@dataclass(frozen=True, eq=False)
class Instances:
    """What `split` and `refine_instances` find."""

    objects: dict[int, Instance] = field(repr=False)
    """By their ids."""
    labels: np.ndarray = field(repr=False)
    """A flat map with the same ids. No object takes a pixel that another one shows."""
    spacing: tuple[float, ...] | None = None
    """The pixel size, in which `table` measures."""

    @classmethod
    def of(
        cls, objects: dict[int, Instance], like: np.ndarray, spacing: tuple[float, ...] | None
    ) -> "Instances":
        """With a flat map of the shape of `like`, and of its type if that holds the ids."""
        largest = max(objects, default=0)
        fits = largest <= np.iinfo(like.dtype).max
        labels = np.zeros(like.shape, like.dtype if fits else np.min_scalar_type(largest))
        for name in ("mask", "visible"):
            for number, one in objects.items():
                labels[one.window][getattr(one, name)] = number
        return cls(dict(sorted(objects.items())), labels, spacing)

    @property
    def merged(self) -> list[int]:
        """The ids that look like several objects, and were left as they were."""
        return [number for number, one in self.objects.items() if one.merged]

    @property
    def flagged(self) -> list[int]:
        """The ids whose `status` is not "ok": the `merged` ones, specks and other odd shapes."""
        return [number for number, one in self.objects.items() if one.status != "ok"]

    def whole(self, number: int) -> np.ndarray:
        """The whole shape of the object with that id, in the image's size."""
        if (one := self.objects.get(number)) is None:
            raise ValueError(f"no object has the id {number!r}; the ids are the keys of `objects`")
        return windows.pasted(one.mask, one.window, self.labels.shape, False)

    def layers(self) -> np.ndarray:
        """All whole shapes, in a few flat maps: ``(layers == id).any(0)`` is ``whole(id)``."""
        layers = [np.zeros_like(self.labels)]
        for number, one in self.objects.items():
            free = next((layer for layer in layers if not layer[one.window][one.mask].any()), None)
            if free is None:
                layers.append(free := np.zeros_like(self.labels))
            free[one.window][one.mask] = number
        return np.array(layers)

    def table(self) -> dict[str, list[Any]]:
        """Measure the whole shapes, under the names of `skimage.measure.regionprops_table`.

        Returns
        -------
        dict of list
            Columns with a row for each object, as `pandas.DataFrame` takes them. The box is in
            pixels, and all other measures are in the units of the spacing.
        """
        from skimage.measure import regionprops

        ndim = self.labels.ndim
        pixel = np.ones(ndim) * (self.spacing or 1.0)
        measures = ["area", "axis_major_length", "axis_minor_length"]
        measures += ["eccentricity", "orientation", "solidity"] if ndim == 2 else []
        places = [f"centroid-{n}" for n in range(ndim)] + [f"bbox-{n}" for n in range(2 * ndim)]
        own = ["hidden", "confidence", "status", "merged", "source"]
        table: dict[str, list[Any]] = {name: [] for name in ("label", *measures, *places, *own)}
        for number, one in self.objects.items():
            [region] = regionprops(one.mask.astype(np.uint8), spacing=pixel)
            start = windows.start_of(one.window)
            row = (
                number,
                *(float(region[name]) for name in measures),
                *(region.centroid + start * pixel).tolist(),
                *(region.bbox + np.tile(start, 2)).tolist(),
                *(getattr(one, name) for name in own),
            )
            for column, value in zip(table.values(), row, strict=True):
                column.append(value)
        return table
