import json

import numpy as np
import pytest
from PIL import Image

from shapeprior.datasets import animals


@pytest.fixture
def shape():
    return animals(1, size=(90, 120))[0]


@pytest.fixture
def parts(shape):
    """The shape, with label 1 on the left and 2 on the right."""
    return (shape * (1 + (np.arange(120) >= 60))).astype(np.uint8)


@pytest.fixture
def save(tmp_path):
    """Save an array, a Pillow image, a JSON document or text, without the library's help."""

    def save(content, name="mask.png", palette=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | str):
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
            if palette is not None:
                image.putpalette(np.array(palette, np.uint8).tobytes())
            image.save(path, **options)
        return path

    return save
