"""Label every eighth slice of a volume, and let the prior fill in the rest.

    python demos/volumes.py [MASKS] [--output FOLDER] [--quick]

MASKS is a folder of NIfTI or NRRD files of one spacing; the last fifth is held out. The rival is
what annotation tools do: it interpolates the labelled slices' signed distances.
"""

import numpy as np
from _options import parse
from scipy import ndimage as ndi
from scipy.interpolate import make_interp_spline

import shapeprior as sp
from shapeprior.geometry.overlap import overlap

EVERY = 8  # slices, along the second axis


def interpolated(volume: np.ndarray) -> np.ndarray:
    def depth(mask: np.ndarray) -> np.ndarray:
        if not mask.any():
            return np.full(mask.shape, -EVERY / 2)
        return ndi.distance_transform_edt(mask) - ndi.distance_transform_edt(~mask)

    drawn = [*np.moveaxis(volume, 1, 0)[::EVERY], np.zeros_like(volume[:, 0])]  # and one beyond
    depths = np.stack(list(map(depth, drawn)), 1)
    spline = make_interp_spline(EVERY * np.arange(len(drawn)), depths, k=1, axis=1)
    return spline(np.arange(volume.shape[1])) > 0


def main() -> None:
    args = parse(__doc__, "volumes")
    if args.masks:
        volumes = sp.read_masks(args.masks, labels=False)
        spacing = volumes.spacing and volumes.spacing[0]
    else:
        volumes, spacing = [o > 0 for o in sp.datasets.organs(6 if args.quick else 50)], None
        args.training["augment"] = False  # there are plenty of these
    cut = len(volumes) * 4 // 5
    prior, truths = sp.train(volumes[:cut], **args.training), list(volumes[cut:])

    rows: dict[str, list[np.ndarray]] = {"labelled": [], "interpolated": [], "with the prior": []}
    for truth in truths:
        missing = np.ones(truth.shape, bool)
        missing[:, ::EVERY] = False
        labelled = truth & ~missing
        rows["labelled"].append(labelled)
        rows["interpolated"].append(interpolated(labelled))
        rows["with the prior"].append(prior.complete(labelled, missing, spacing=spacing).mask)
    print(prior)
    for name, found in rows.items():
        scores = list(map(overlap, found, truths))
        print(f"{name}: IoU {np.mean(scores):.3f}")

    rows["truth"] = truths
    from_the_side = {name: [v.any(0).T[::-1] for v in row[:5]] for name, row in rows.items()}
    sp.plot.shapes(from_the_side).savefig(args.picture)
    print(f"The picture, {args.picture}, shows each volume from the side")


if __name__ == "__main__":
    main()
