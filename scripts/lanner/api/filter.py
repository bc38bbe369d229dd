"""Run a recording through a model, and keep the frames that it would send."""

import json
from dataclasses import asdict
from pathlib import Path

from lanner.filtering.files import FRAMES, SCORES, written_to
from lanner.filtering.job import Job, VideoSettings
from lanner.results.filter import Filtering
from lanner_model.cost.device import Device
from lanner_model.data import Fit, Reading
from lanner_model.evaluate.sightings import objects_of
from lanner_model.io.files import StrPath, output_folder
from lanner_model.io.guard import Guard
from lanner_model.models.file import load_model
from lanner_model.ops.threads import one_blas_thread
from lanner_spec.camera import ChangeGate
from lanner_spec.config import BuildChoice
from lanner_spec.progress import Progress, quiet

_SUMMARY = "summary.json"


@one_blas_thread
def filter_video(
    model: StrPath,
    video: StrPath,
    output: StrPath,
    *,
    fps: float | None = None,
    source_fps: float | None = None,
    positive: str | None = None,
    skip_unchanged: bool | ChangeGate = False,
    labels: StrPath | None = None,
    rtl: bool = False,
    bit_depth: int | None = None,
    fit: Fit | None = None,
    device: Device = Device(),
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Filtering:
    """Write `frames/`, `scores.csv` and `summary.json` into `output`.

    A detector sends the frames that it passes. Any other tree sends those that it labels
    `positive`, or without that, each frame whose label differs from the one before.

    `fps` subsamples the recording. The camera is taken to run at the rate that is examined,
    whatever `device.fps` says, and to have the recording's size unless `device` has one. With
    `skip_unchanged`, a frame that the change gate finds unchanged repeats the last answer.
    """
    settings = VideoSettings(fps, source_fps, positive, skip_unchanged, labels)
    job = Job(load_model(model), video, settings, Reading(bit_depth, fit), device, build)
    inputs = [model, *job.inputs]
    Guard(inputs).check(Path(output) / FRAMES)  # Even if no frame turns out to be sent.
    with output_folder(output, "filter", inputs, (SCORES, _SUMMARY)) as folder:
        with written_to(folder, objects_of(job.core.model)) as log:
            result = job.run(log, Path(output), progress, rtl)
        (folder / _SUMMARY).write_text(json.dumps(asdict(result), indent=2, default=str))
    return result
