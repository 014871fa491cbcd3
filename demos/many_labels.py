"""Fit several parts together, so that they never overlap.

    python demos/many_labels.py [MASKS] [--output FOLDER] [--quick]

MASKS is a folder of 2-D label maps; the last fifth is held out. A band across each held-out map is
hidden, and is filled in twice: by one prior of all the parts, and by a prior for each part.
"""

import numpy as np
from _options import parse
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import shapeprior as sp

PAPER, HIDDEN, OVERLAP = "#f1efe9", "#b0b0b0", "black"


def band_across(labels: np.ndarray, low: float) -> np.ndarray:
    """The columns that hold a fifth of the object."""
    first, last = np.quantile(np.nonzero(labels)[1], [low, low + 0.2])
    columns = np.indices(labels.shape)[1]
    return (first <= columns) & (columns <= last)


def draw(rows: dict[str, list[np.ndarray]], parts: int) -> Figure:
    """Maps hold 0, each part's number, and after those one for hidden and one for overlap."""
    colours = ListedColormap([PAPER, *(f"C{part}" for part in range(parts)), HIDDEN, OVERLAP])
    figure, columns = Figure((10, 7), layout="compressed"), min(len(rows["truth"]), 4)
    grid = figure.subplots(
        len(rows), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    for line, (name, maps) in zip(grid, rows.items(), strict=True):
        line[0].set_ylabel(name)
        for axes, shown in zip(line, maps, strict=False):
            axes.imshow(shown, colours, vmin=0, vmax=colours.N, interpolation="nearest")
    figure.suptitle("Grey is hidden; black is claimed by two parts")
    return figure


def main() -> None:
    args = parse(__doc__, "many_labels")
    if args.masks:
        maps = list(sp.read_masks(args.masks, labels=True))
    else:
        maps = sp.datasets.animal_parts(6 if args.quick else 75, size=(120, 160))
        args.training["augment"] = False  # there are plenty of these
    training, truths = maps[: len(maps) * 4 // 5], maps[len(maps) * 4 // 5 :]
    joint = sp.train(training, **args.training)
    alone = {
        v: sp.train([m == v for m in training if v in m], **args.training) for v in joint.labels
    }
    parts, values = len(alone), np.array([0, *joint.labels])

    rows = {"observed": [], "a prior for each part": [], "one prior": [], "truth": []}
    hidden = [band_across(t, 0.05 + 0.23 * (index % 4)) for index, t in enumerate(truths)]
    for truth, missing in zip(truths, hidden, strict=True):
        seen = truth * ~missing
        claims = np.array([prior.complete(seen == v, missing).mask for v, prior in alone.items()])
        separate = np.where(claims.sum(0) > 1, parts + 2, claims.any(0) * (claims.argmax(0) + 1))
        rows["observed"].append(np.where(missing, parts + 1, values.searchsorted(truth)))
        rows["a prior for each part"].append(separate)
        rows["one prior"].append(values.searchsorted(joint.complete(seen, missing).labels))
        rows["truth"].append(values.searchsorted(truth))

    def in_bands(name: str) -> np.ndarray:
        return np.concatenate([m[band] for m, band in zip(rows[name], hidden, strict=True)])

    print(joint)
    for name in ("a prior for each part", "one prior"):
        found, true = in_bands(name), in_bands("truth")
        print(
            f"{name}: {np.mean((found == true)[found + true > 0]):.3f} of the hidden object is "
            f"right, {np.sum(found > parts)} pixels overlap"
        )
    draw(rows, parts).savefig(args.picture)
    print(f"The picture is {args.picture}")


if __name__ == "__main__":
    main()
