"""The 400 photographs of AT&T Laboratories Cambridge, in two crops."""

from dataclasses import replace
from importlib import resources
from io import BytesIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import io

from replication.core.errors import InputError
from replication.datasets import downloads, readers
from replication.datasets.dataset import Dataset

CREDIT = "AT&T Laboratories Cambridge; Samaria and Harter, 1994"
OLIVETTI = downloads.Download(
    "olivettifaces.mat",
    "https://ndownloader.figshare.com/files/5976027",
    "b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794",
)
OLIVETTI_PIXEL_SUM = 216_898_402


def orl() -> Dataset:
    with (resources.files(__package__) / "orl.npz").open("rb") as file, np.load(file) as archive:
        return _faces("orl", archive["faces"])


def olivetti() -> Dataset:
    # Copies that were saved again are common, so the user's copy is checked by its pixels rather than by its hash.
    if path := downloads.local(OLIVETTI.name):
        faces = readers.read(path, variable="faces").matrix
        if faces.shape != (4096, 400) or faces.sum() != OLIVETTI_PIXEL_SUM:
            raise InputError(f"{path} does not hold the Olivetti faces. Remove it, and they will be downloaded.")
    else:
        faces = io.loadmat(BytesIO(downloads.fetch(OLIVETTI)[0]))["faces"]
    return _faces("olivetti", faces.T.reshape(400, 64, 64).transpose(0, 2, 1))  # MATLAB stores them column by column.


def _faces(name: str, images: np.ndarray) -> Dataset:
    """The images are ten of each of 40 people in turn, and the class of an image is its person."""
    return Dataset(
        name,
        np.ascontiguousarray(images.reshape(400, -1).T, np.float64),
        column_labels=tuple(f"s{person}/{shot}" for person in range(1, 41) for shot in range(1, 11)),
        credit=CREDIT,
        image_shape=(64, 64),
        classes=np.repeat(np.arange(1, 41), 10),
    )


def patches(images: Dataset, side: int, count: int, seed: int = 0) -> Dataset:
    """So many square patches from random places in the images, one to a column. They may overlap."""
    assert images.image_shape
    stack = images.matrix.T.reshape(-1, *images.image_shape)
    windows = sliding_window_view(stack, (1, side, side))
    image, top, left = np.random.default_rng(seed).integers(windows.shape[:3], size=(count, 3)).T
    matrix = np.ascontiguousarray(windows[image, top, left].reshape(count, -1).T, float)
    return replace(
        images,
        name=f"patches of {images.name}",
        matrix=matrix,
        image_shape=(side, side),
        classes=None,
        column_labels=None,
    )
