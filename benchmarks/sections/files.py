"""Reading and writing."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

import shapeprior as sp
from shapeprior import io

from .inputs import HUGE, USUAL, Inputs, resized
from .table import Table


def write_folder(name: str, masks: list[np.ndarray]) -> Path:
    (folder := Path(name)).mkdir()
    for index, mask in enumerate(masks):
        io.write_mask(folder / f"{index}.png", mask)
    return folder


def decode(file: str | Path) -> np.ndarray:
    return np.asarray(Image.open(file))


def files(table: Table, inputs: Inputs) -> None:
    """beside the bare decoders"""
    for count in (10, 100, 1000):
        folder = write_folder(str(count), inputs.masks(count))
        rival = "Pillow", lambda folder=folder: list(map(decode, sorted(folder.iterdir())))
        table.row("read_masks", partial(sp.read_masks, folder), count=count, rival=rival)
    table.row("list_files", partial(io.list_files, folder), count=count)
    for size in (USUAL, HUGE):
        for file, array, write, read in (
            ("a.png", resized(inputs.unseen, size), io.write_mask, sp.read_mask),
            ("a.jpg", inputs.photo(size)[0], io.write_image, io.read_image),
        ):
            plain = Image.fromarray(array * np.uint8(255) if array.dtype == bool else array)
            rival = "Pillow", partial(plain.save, f"plain_{file}")
            table.row(write.__name__, partial(write, file, array), array, rival=rival)
            table.row(
                read.__name__, partial(read, file), array, rival=("Pillow", partial(decode, file))
            )
        table.row("read_scribbles", partial(io.read_scribbles, "a.png"), array[..., 0])
    if find_spec("nibabel"):
        volume_files(table)
    tables(table)
    frames = sp.datasets.walk(30).frames

    def write_video() -> None:
        with io.video_writer("a.mp4", frames.shape[1:3]) as append:
            for frame in frames:
                append(frame)

    table.row("video_writer", write_video, frames)
    table.row("Video", lambda: list(io.Video("a.mp4")), frames)


def volume_files(table: Table) -> None:
    import nibabel

    rival = "nibabel", lambda: np.asarray(nibabel.load("a.nii.gz").dataobj)
    for mm in (1, 0.2):
        organ = sp.datasets.organs(1, spacing=mm)[0] > 0
        table.row("write_mask, NIfTI", partial(io.write_mask, "a.nii.gz", organ), organ)
        for read in (sp.read_mask, io.read_scan, io.read_spacing):
            table.row(f"{read.__name__}, NIfTI", partial(read, "a.nii.gz"), organ, rival=rival)


def tables(table: Table) -> None:
    for count in (1000, 10_000):
        names = [f"{index}.png" for index in range(count)]
        Path("boxes.csv").write_text(
            "name,x,y,width,height\n" + "".join(f"{n},1,2,3,4\n" for n in names)
        )
        Path("seeds.csv").write_text("name,part,x,y\n" + "".join(f"{n},head,1,2\n" for n in names))
        table.row("read_boxes", partial(io.read_boxes, "boxes.csv"), count=count)
        table.row("read_seeds", partial(io.read_seeds, "seeds.csv", names), count=count)
        table.row("read_part_names", partial(io.read_part_names, "seeds.csv"), count=count)
