"""A folder of images of one size, as a matrix with one grey image to a column. Each page of a stack is an image."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers.arrays import check_size

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".gif", ".webp")
BYTES_PER_PIXEL = 20  # An image is held as it is stored, upright, in colour, in grey and as an array.


def read(folder: Path, paths: list[Path]) -> Dataset:
    labels = tuple(label for path in paths for label in _labels(path, path.relative_to(folder).as_posix()))
    height, width = next(_pages(paths[0])).shape
    check_size(folder, (height * width, len(labels)), 8 * height * width * len(labels))
    matrix = np.empty((height * width, len(labels)), order="F")
    for column, grey in enumerate(page for path in paths for page in _pages(path)):
        if grey.shape != (height, width):
            raise InputError(
                f"{folder / labels[column]} is {grey.shape[1]}×{grey.shape[0]} pixels and {labels[0]} is "
                f"{width}×{height}. Resize the images to one size."
            )
        matrix[:, column] = grey.ravel()
    note = f"{len(labels)} images of {width}×{height} in grey, one to a column, labelled by file name"
    return Dataset(folder.resolve().name, matrix, None, labels, image_shape=(height, width), notes=(note,))


@contextmanager
def _opened(path: Path) -> Iterator["Image"]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            yield image
    except InputError:
        raise
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image ({error}). Move it out of the folder.") from error


def _count_pages(image: "Image") -> int:
    """A camera's JPEG may hold further pictures, but those are previews of the first."""
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _labels(path: Path, name: str) -> list[str]:
    with _opened(path) as image:
        count = _count_pages(image)
    return [name] if count == 1 else [f"{name}, page {page}" for page in range(1, count + 1)]


def _pages(path: Path) -> Iterator[np.ndarray]:
    """The grey levels of each page as it is seen: upright, and against white where it is transparent."""
    from PIL import ImageOps

    with _opened(path) as image:
        for page in range(_count_pages(image)):
            image.seek(page)
            check_size(path, (image.height, image.width), BYTES_PER_PIXEL * image.height * image.width)
            upright = ImageOps.exif_transpose(image)
            if upright.mode[0] in "IF":  # It has more than eight bits.
                yield np.asarray(upright)
                continue
            coloured = upright.convert("RGBA")
            opacity = np.asarray(coloured.getchannel("A")) / 255
            yield opacity * np.asarray(coloured.convert("F")) + (1 - opacity) * 255
