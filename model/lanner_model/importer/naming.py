"""What a network's outputs are called, and which of them each image should give."""

from collections.abc import Sequence

import numpy as np

from lanner_model.data.dataset import Dataset, Images, find_name, listing
from lanner_model.importer.network import Network
from lanner_model.importer.values import Unsupported
from lanner_spec.errors import InputError


def class_names(
    network: Network, outputs: int, data: Images, given: Sequence[str] | None
) -> tuple[str, ...]:
    """As `given`, or as the source or the data has them, or else the outputs' numbers."""
    classes = data.classes if isinstance(data, Dataset) else ()
    if given is not None:
        names = tuple(given)
    elif network.labels is not None:
        names = tuple(map(str, network.labels))
        numbers = [n for n in network.labels if isinstance(n, int) and 0 <= n < len(classes)]
        if len(numbers) == len(names) and not set(names) <= set(classes):
            names = tuple(classes[number] for number in numbers)
    else:
        names = classes if len(classes) > 1 else tuple(map(str, range(outputs)))
    if outputs != len(names):
        known = f"{data.source} has" if given is None else "--classes names"
        hint = "; name the outputs with --classes" if given is None else ""
        raise Unsupported(f"it scores {outputs} classes and {known} {len(names)}{hint}")
    if len(set(names)) != len(names) or not all(name and name.isprintable() for name in names):
        raise InputError("--classes takes distinct names in plain text")
    return names


def known_labels(data: Images, classes: Sequence[str]) -> np.ndarray | None:
    """Each image's place in `classes`. Pictures of other things have none, but still calibrate."""
    if not isinstance(data, Dataset):
        return None
    unknown = [name for name in data.classes if find_name(name, classes) is None]
    if len(unknown) == len(data.classes):
        return None
    if unknown:
        raise InputError(
            f"{data.source}: has {listing(unknown)}, which the network's classes lack: "
            f"{listing(classes)}; correct --classes, or leave those images out"
        )
    return data.labels_for(classes)
