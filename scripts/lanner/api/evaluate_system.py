"""Which camera lasts longest: one with SAPPHIRE, one with NeuE, or one with both."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanner.api.detector_figures import Priced, Scored, ScoresFound, detector_figures
from lanner.results.evaluate_system import Camera, SystemEvaluation
from lanner_model import kinds
from lanner_model.cost.device import CoreLoad, Device
from lanner_model.cost.runs import Spent, TreeRun
from lanner_model.cost.sapphire import idle_power_uw
from lanner_model.cost.system import Labelling, filtering, labelling
from lanner_model.data import Pixels, open_test
from lanner_model.data.dataset import find_name
from lanner_model.evaluate import detection
from lanner_model.evaluate.truth import known_labels, shows_any
from lanner_model.golden import falcon, sapphire
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_spec.config import BuildChoice
from lanner_spec.neue.build import NeueBuild
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.formats import SCORE
from lanner_spec.system import SystemBuild


def evaluate_system(
    model: SystemModel | StrPath,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    device: Device = Device(),
    progress: Progress = quiet,
    found: ScoresFound | None = None,
) -> SystemEvaluation:
    """Run the golden model on `data`'s test part. `found` is given the detector's scores."""
    system = as_model(model, "system")
    detector, tree = system.sapphire, system.falcon
    build_name, image = kinds.fit_build(system, build, device.camera)
    hardware = SystemBuild.checked(image.build)
    images = open_test(data, system)
    shown = shows_any(images, detector.positives)
    shares = detection.field_shares(shown)
    kept, scores = np.zeros(len(images), bool), np.zeros((len(detector.positives), len(images)))
    thumbnails = np.zeros((len(images), *tree.size[::-1], 3), np.uint8)

    def run(pixels: Pixels) -> tuple[sapphire.Frame, Pixels]:
        return sapphire.run_frame(detector, pixels), downscale(pixels[None], tree.size)[0]

    def frames() -> Iterator[sapphire.Frame]:
        for row, (frame, thumbnail) in enumerate(images.map(run, system.size)):
            kept[row], thumbnails[row] = frame.positive, thumbnail
            scores[:, row] = frame.scores / SCORE.one
            progress("Evaluating", row + 1, len(images))
            yield frame

    ahead = filtering(system, hardware, frames(), shares)
    behind = labelling(system, hardware, thumbnails, shares * kept, ahead)
    alone = labelling(system, hardware, thumbnails, shares, None)
    parts = {"sapphire": ahead.energy_uj} | behind.parts
    labels, _ = falcon.predict(tree, thumbnails)

    def camera(sent: NDArray[np.bool_], cores: CoreLoad) -> Camera:
        share = detection.field_mean(sent, shown)
        whole = device.energy(cores, share)
        figures = whole.filtering_mj, whole.gain, whole.idle_mj, whole.filtering_battery_hours
        return Camera(float(sent[shown].mean()), share, cores.energy_uj, *figures)

    wanted = [find_name(name, tree.classes) for name in detector.positives]
    everything, knows_all = np.ones_like(kept), None not in wanted
    chosen = np.isin(labels, np.array(wanted)) if knows_all else everything
    spent = Spent.of_system(ahead, behind)
    load = kinds.core_load(hardware, system.size, spent, device)
    detector_load = kinds.core_load(
        hardware.sapphire, system.size, Spent.of_detector(ahead.alone), device
    )
    tree_load = _tree_alone(system, hardware, thumbnails, alone, device)
    cameras = {
        "streaming": camera(everything, CoreLoad()),
        "sapphire_alone": camera(kept, detector_load),
        "neue_alone": camera(chosen, tree_load),
        "both": camera(kept, load),
    } | ({"both_agree": camera(kept & chosen, load)} if knows_all else {})
    truth = known_labels(images, tree.classes)
    right = (labels == truth)[kept & (truth >= 0)]
    if found:
        found(scores)
    scored = Scored(images, detector.positives, scores, detector.threshold / SCORE.one)
    priced = Priced(build_name, hardware, system.size, spent, parts)
    return SystemEvaluation(
        **vars(detector_figures(scored, priced, device)),
        accuracy=float(right.mean()) if len(right) else None,
        named=len(right),
        neue_awake_share=behind.awake_cycles / behind.cycles,
        cameras=cameras,
    )


def _tree_alone(
    system: SystemModel, build: SystemBuild, thumbnails: Pixels, work: Labelling, device: Device
) -> CoreLoad:
    """NeuE on every frame: behind its own camera input, or else behind the system's downscaler."""
    if device.camera:
        neue = build.neue.changed({"buffer_side": NeueBuild.preset("always_on").buffer_side})
        spent = TreeRun.on(system.falcon, thumbnails).cost(neue)
        return kinds.core_load(neue, system.falcon.size, spent, device)
    load = kinds.core_load(build, system.size, Spent.of_system(None, work), device)
    return replace(load, idle_power_uw=load.idle_power_uw - idle_power_uw(build.sapphire))
