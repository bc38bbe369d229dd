"""Labelled images in every form that commands take as DATA."""

from lanner_model.data.dataset import Dataset, Images
from lanner_model.data.forms import data_files, has_parts, open_data, open_images
from lanner_model.data.held_out import open_test, open_validation, seen_in
from lanner_model.data.images import read_image, stretch
from lanner_model.data.part_names import Part
from lanner_model.data.ranges import Pixels
from lanner_model.data.reading import Fit, Reading, Size, Source

__all__ = [
    "Dataset",
    "Fit",
    "Images",
    "Part",
    "Pixels",
    "Reading",
    "Size",
    "Source",
    "data_files",
    "has_parts",
    "open_data",
    "open_images",
    "open_test",
    "open_validation",
    "read_image",
    "seen_in",
    "stretch",
]
