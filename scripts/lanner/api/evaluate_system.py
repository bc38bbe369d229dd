"""Which camera lasts longest: one with SAPPHIRE, one with NeuE, or one with both."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from lanner.api.evaluate_sapphire import both_kinds
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.system import filtering, labelling
from lanner_model.data import Dataset, Pixels, open_data
from lanner_model.data.dataset import find_name
from lanner_model.evaluate import detection
from lanner_model.golden import falcon, sapphire
from lanner_model.golden.system import downscale
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.system import SystemModel
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.system import SystemBuild


@dataclass(frozen=True)
class Camera:
    """Eq. 14 for one way of choosing the frames to send."""

    coverage: float
    frames_transmitted: float
    energy_uj: float
    """Of the cores alone."""
    system_energy_mj: float
    """With sensor, encoder and radio."""
    system_energy_gain: float
    battery_hours: float


@dataclass(frozen=True)
class SystemEvaluation:
    """Shares sent, cycles and energy are means for a scene in which 5% of frames are positive."""

    kind: ClassVar[str] = "system"
    positive: str
    build: str
    images: int
    positives: int
    coverage: float
    frames_transmitted: float
    accuracy: float | None
    """The tree's, on the `named` kept frames whose true class it knows."""
    named: int
    cycles_per_image: float
    neue_awake_share: float
    energy_uj: float
    energy_parts_uj: dict[str, float]
    system_energy_gain: float
    cameras: dict[str, Camera]
    """`streaming` has no core. `neue_alone` sends what the tree gives the detector's label, or
    everything if it has no such class. `both` sends what SAPPHIRE keeps, and `both_agree`, if the
    tree has that class, only what NeuE then confirms."""
    device: Device


def evaluate_system(
    model: SystemModel | StrPath,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    device: Device = Device(),
    progress: Progress = quiet,
) -> SystemEvaluation:
    """Run the golden model on `data`'s test part."""
    system = as_model(model, "system")
    detector, tree = system.sapphire, system.falcon
    build_name, image = kinds.fit_build(system, build)
    hardware = cast(SystemBuild, image.build)
    images = open_data(data, "test")
    shown = both_kinds(images, detector.positive)
    shares = detection.field_shares(shown)
    kept = np.zeros(len(images), bool)
    thumbnails = np.zeros((len(images), *tree.size[::-1], 3), np.uint8)

    def run(pixels: Pixels) -> tuple[sapphire.Frame, Pixels]:
        return next(sapphire.run(detector, pixels[None])), downscale(pixels[None], tree.size)[0]

    def frames() -> Iterator[sapphire.Frame]:
        for row, (frame, thumbnail) in enumerate(images.map(run, system.size)):
            kept[row], thumbnails[row] = frame.positive, thumbnail
            progress("Evaluating", row + 1, len(images))
            yield frame

    ahead = filtering(system, hardware, frames(), shares)
    behind = labelling(system, hardware, thumbnails, shares * kept, ahead)
    alone = labelling(system, hardware, thumbnails, shares, None)
    parts = {"sapphire": ahead.energy_uj} | behind.parts
    labels, _ = falcon.predict(tree, thumbnails)

    def camera(sent: NDArray[np.bool_], energy_uj: float) -> Camera:
        share = detection.field_mean(sent, shown)
        whole = device.energy(energy_uj, share)
        figures = whole.filtering_mj, whole.gain, whole.filtering_battery_hours
        return Camera(float(sent[shown].mean()), share, energy_uj, *figures)

    everything, wanted = np.ones_like(kept), find_name(detector.positive, tree.classes)
    chosen = everything if wanted is None else labels == wanted
    both = camera(kept, sum(parts.values()))
    cameras = {
        "streaming": camera(everything, 0.0),
        "sapphire_alone": camera(kept, ahead.alone_uj),
        "neue_alone": camera(chosen, sum(alone.parts.values())),
        "both": both,
    } | ({} if wanted is None else {"both_agree": camera(kept & chosen, both.energy_uj)})
    truth = known_labels(images, tree.classes)
    right = (labels == truth)[kept & (truth >= 0)]
    return SystemEvaluation(
        positive=detector.positive,
        build=build_name,
        images=len(images),
        positives=int(shown.sum()),
        coverage=both.coverage,
        frames_transmitted=both.frames_transmitted,
        accuracy=float(right.mean()) if len(right) else None,
        named=len(right),
        cycles_per_image=behind.cycles,
        neue_awake_share=behind.awake_cycles / behind.cycles,
        energy_uj=both.energy_uj,
        energy_parts_uj=parts,
        system_energy_gain=both.system_energy_gain,
        cameras=cameras,
        device=device,
    )


def known_labels(images: Dataset, classes: tuple[str, ...]) -> NDArray[np.int64]:
    """Each image's index into `classes`, or -1."""
    try:
        labels = images.labels
    except InputError:  # A table with a column per object gives a frame no single class.
        return np.full(len(images), -1)
    places = (find_name(name, classes) for name in images.classes)
    return np.array([-1 if place is None else place for place in places])[labels]
