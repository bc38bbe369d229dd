"""One page that shows how a model does on test data, or on a recording."""

from pathlib import Path

from lanner.api.detector_figures import Scores
from lanner.api.evaluate import evaluate
from lanner.api.evaluate_sapphire import evaluate_sapphire
from lanner.api.evaluate_system import evaluate_system
from lanner.api.verify import verify
from lanner.filtering.job import Job, VideoSettings
from lanner.reporting import detector, page
from lanner.reporting.power import power_chart
from lanner.reporting.sections import (
    Sections,
    detector_sections,
    filter_tree_sections,
    system_sections,
    tree_sections,
)
from lanner.reporting.timeline import Timeline, timeline_chart
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner.results.evaluate_filter_tree import FilterTreeEvaluation
from lanner.results.evaluation import Evaluation
from lanner.results.report import Report
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.data import data_files, open_test
from lanner_model.data.parts import ARCHIVE, LISTS
from lanner_model.data.reading import reading_of
from lanner_model.io.files import StrPath, check_writable, write_file
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.ops.threads import one_blas_thread
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.errors import CheckError, InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild

VERIFIED_IMAGES, VERIFIED_FRAMES = 20, 4


def report(
    model: StrPath | Model,
    data: StrPath,
    output: StrPath,
    *,
    verify_images: int | None = None,
    device: Device = Device(),
    video: VideoSettings | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Report:
    """Evaluate on `data`'s test part, and write one HTML file that needs no other.

    `verify_images` of the images also run through the RTL: 20 for a tree, or 4 frames, unless
    given. With 0, no simulator is needed. `device` gives the camera and frame rate for the power.

    If `data` is a video file, the page is a timeline of what `filter_video` would compute and
    send, with `video`'s settings. Giving those also makes a folder count as a video's frames.
    """
    if verify_images is not None and verify_images < 0:
        raise InputError(f"--verify must be 0 or more images, not {verify_images}")
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the page's name must end in .html")
    name = model.kind if isinstance(model, Model) else Path(model).name
    if video or is_video(data):
        if verify_images:
            raise InputError("--verify needs labelled images; `filter --rtl` checks a video")
        job = Job(as_model(model), data, video or VideoSettings(), reading_of(data), device, build)
        check_writable(output, [model, *job.inputs])
        return _video_report(name, job, Path(output), progress)
    check_writable(output, [model, data_files(data), build.config])
    loaded = as_model(model)
    hardware = kinds.fit_build(loaded, build, device.camera)[1].build
    result, sections = _study(loaded, hardware, data, device, build, progress)

    checked, failed = None, None
    is_tree = isinstance(loaded, FalconModel)
    usual = VERIFIED_IMAGES if is_tree else VERIFIED_FRAMES
    if limit := usual if verify_images is None else verify_images:
        try:
            checked = verify(loaded, data, limit=limit, build=build, progress=progress)
            failed = checked.failure
        except CheckError as error:
            failed = f"FAIL: {error}"

    progress("Drawing the page", 0, 0)
    if not is_tree:
        sections["busy"] = checked and detector.busy_by_block(checked.counters_per_image)
    text = page.render(
        result.kind,
        name=name,
        data=Path(data).absolute().name,
        model=loaded,
        hardware=hardware,
        result=result,
        device=device,
        power_chart=result.power and power_chart(result.power),
        checked=checked,
        failed=failed,
        **sections,
    )
    write_file(output, text)
    return Report(Path(output), result, checked, failed)


def is_video(data: StrPath) -> bool:
    """Whether `data` is a file, and of no form that labelled images take."""
    return Path(data).is_file() and Path(data).suffix.lower() not in (*LISTS, ARCHIVE)


@one_blas_thread
def _video_report(name: str, job: Job, output: Path, progress: Progress) -> Report:
    timeline = Timeline(job.core.reading.bit_depth)
    result = job.run(timeline.add, output, progress)
    progress("Drawing the page", 0, 0)
    text = page.render(
        "video",
        name=name,
        data=job.recording.path.absolute().name,
        model=job.core.model,
        hardware=job.core.build,
        result=result,
        device=result.device,
        power_chart=power_chart(result.power),
        checked=None,
        failed=None,
        timeline=timeline,
        timeline_chart=timeline_chart(timeline, result),
    )
    write_file(output, text)
    return Report(output, result, None, None)


def _study(
    model: Model,
    hardware: Build,
    data: StrPath,
    device: Device,
    build: BuildChoice,
    progress: Progress,
) -> tuple[Evaluation, Sections]:
    """The evaluation, and what else the page shows. `hardware` is what `build` comes to."""
    images = open_test(data, model)
    scores: list[Scores] = []
    match model, hardware:
        case SapphireModel() as alone, SapphireBuild() as core:
            filtering = evaluate_sapphire(
                alone, data, device=device, build=build, progress=progress, found=scores.append
            )
            return filtering, detector_sections(alone, core, images, filtering, *scores)
        case SystemModel() as system, SystemBuild() as both:
            together = evaluate_system(
                system, data, device=device, build=build, progress=progress, found=scores.append
            )
            return together, system_sections(system, both, images, together, *scores)
        case FalconModel() as tree, NeueBuild() as neue:
            match evaluate(tree, data, device=device, build=build, progress=progress):
                case FalconEvaluation() as figures:
                    return figures, tree_sections(tree, neue, images, figures)
                case FilterTreeEvaluation() as passing:
                    return passing, filter_tree_sections(tree, neue, images, passing)
    raise TypeError(f"no page shows a {model.kind} model on {hardware.core}")
