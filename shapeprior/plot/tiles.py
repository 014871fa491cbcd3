"""Arrays as coloured tiles, and tiles laid out in sheets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy.special import expit, softmax

from ..geometry import windows
from ..inputs import Spacing, as_spacing
from ..protocol import Fit

PAPER, INK = np.array(to_rgb("#f1efe9")), np.array(to_rgb("#1f2a44"))
CLUTTER, MISSING, UNKNOWN = (np.array(to_rgb(c)) for c in ("#d55e00", "#56b4e9", "#b0b0b0"))
GAP = 0.06  # between tiles, as a share of their size
MAX_INCHES = 14  # the width of a wide screen


@dataclass(frozen=True)
class View:
    """How arrays of one size become tiles."""

    size: np.ndarray
    """The physical length of each axis."""
    point: tuple[int, ...]
    """Where a volume is sliced."""

    @classmethod
    def of(cls, typical: np.ndarray, spacing: Spacing) -> "View":
        """Along each axis, take the slice that shows most of a typical shape."""
        axes = set(range(typical.ndim))
        point = tuple(int(typical.sum(tuple(axes - {axis})).argmax()) for axis in sorted(axes))
        return cls(np.multiply(typical.shape, as_spacing(spacing, typical.ndim) or 1.0), point)

    @property
    def faces(self) -> np.ndarray:
        """The height and width of each picture in a tile."""
        return self.size[[[0, 1]] if len(self.size) == 2 else [[1, 2], [0, 2], [0, 1]]]

    @property
    def pitch(self) -> np.ndarray:
        """From one tile to the next, down and across."""
        tile = np.array([self.faces[:, 0].max(), self.faces[:, 1].sum()])
        return tile + GAP * tile.max()

    def inches(self, rows: int, columns: int, tile: float) -> np.ndarray:
        """The width and height of a sheet whose pictures are about `tile` inches in size."""
        size = self.pitch[::-1] * (columns, rows) * tile / np.sqrt(self.faces.prod(1).mean())
        return size * min(1, MAX_INCHES / size[0])

    def draw(
        self, axes: Axes, tiles: Sequence[np.ndarray], columns: int, captions: Sequence[str] = ()
    ) -> None:
        """Lay RGB tiles out in one axes, which is far quicker than an axes for each."""
        for index, tile in enumerate(tiles):
            top, left = self.pitch * divmod(index, columns)
            if captions:
                axes.text(left, top, captions[index], fontsize=6, va="top", parse_math=False)
            slices = (tile.take(at, axis) for axis, at in enumerate(self.point))
            pictures = [tile] if len(self.size) == 2 else slices
            for picture, (height, width) in zip(pictures, self.faces, strict=True):
                axes.imshow(picture.clip(0, 1), extent=(left, left + width, top + height, top))
                left += width
        bottom, right = self.pitch * (-(-len(tiles) // columns), columns)
        axes.set(xlim=(0, right), ylim=(bottom, 0), xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9)

    def name(self, axes: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
        axes.set_yticks(self.pitch[0] * (np.arange(len(rows)) + 0.5), rows)
        axes.set_xticks(self.pitch[1] * (np.arange(len(columns)) + 0.5), columns)

    def sheet(
        self,
        tiles: Sequence[np.ndarray],
        columns: int,
        tile: float,
        row_names: Sequence[str] = (),
        column_names: Sequence[str] = (),
    ) -> Figure:
        margins = 0.2 + 0.08 * max(map(len, row_names), default=0), 0.5
        inches = self.inches(-(-len(tiles) // columns), columns, tile) + margins
        figure = Figure(tuple(inches), layout="compressed")
        axes = figure.add_subplot()
        self.draw(axes, tiles, columns)
        self.name(axes, row_names, column_names)
        return figure


def painted(share: np.ndarray, colour: np.ndarray = INK, on: np.ndarray = PAPER) -> np.ndarray:
    """RGB: at each pixel, so much of `colour` over what it is painted `on`."""
    return on + share[..., None] * (colour - on)


def part_colours(indices: np.ndarray) -> np.ndarray:
    """RGB for each index of a part. There are ten colours, and then they repeat."""
    return colormaps["tab10"](indices % 10)[..., :3]


def _colours(part_shares: np.ndarray) -> np.ndarray:
    """The mix of the parts' colours at each pixel; ink if there are no parts."""
    palette = part_colours(np.arange(len(part_shares)))
    return np.tensordot(part_shares, palette, (0, 0)) if len(part_shares) else INK


def belief(field: np.ndarray) -> np.ndarray:
    """A picture of the object's log-odds, followed by those of its parts if it has any."""
    return painted(expit(field[0]), _colours(softmax(field[1:], 0)) if len(field) > 1 else INK)


def labelled(labels: np.ndarray, values: Sequence[int]) -> np.ndarray:
    """A picture of a label map, with a colour for each of `values`; in ink if there are none."""
    return painted(labels > 0, _colours(np.array([labels == value for value in values])))


def shown_window(fit: Fit) -> windows.Window:
    return fit.window if fit.evidence.size else windows.whole(fit.shape)


def require_count(value: int, name: str) -> None:
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
