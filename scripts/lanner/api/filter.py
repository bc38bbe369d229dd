"""Run a recording through a model, and keep the frames that it would send."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path

from lanner.filtering.camera import camera_for
from lanner.filtering.run import FRAMES, Core, Run, batches
from lanner.results.filter import Filtering
from lanner.results.power import Power
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.data import Fit, Reading
from lanner_model.data.dataset import find_name, listing
from lanner_model.data.events import Events
from lanner_model.data.video import Recording
from lanner_model.golden.change_gate import Gate
from lanner_model.io.files import StrPath, output_folder
from lanner_model.io.guard import Guard
from lanner_model.models.file import load_model
from lanner_model.models.model import Model
from lanner_model.models.system import SystemModel
from lanner_model.ops.threads import one_blas_thread
from lanner_spec.camera import Camera, ChangeGate
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

_SCORES, _SUMMARY = "scores.csv", "summary.json"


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
    for name, rate in (("fps", fps), ("source-fps", source_fps)):
        if rate is not None and not 1e-6 <= rate <= 1e6:
            raise InputError(f"{name} must be above 0 and at most a million, not {rate:g}")
    loaded = load_model(model)
    sought, wanted = _sought(loaded, positive)
    if labels is not None and sought is None:
        raise InputError("--labels needs --positive LABEL, since this tree has none of its own")
    reading = Reading(bit_depth, fit).for_model(loaded)
    recording = Recording(video, source_fps)
    truth = Events(Path(labels), sought, recording) if labels and sought else None

    device = replace(device, fps=min(fps or math.inf, recording.fps))
    device = replace(device, camera=device.camera or _own_camera(loaded, recording, device, build))
    build_name, image = kinds.fit_build(loaded, build, device.camera)
    settings = ChangeGate() if skip_unchanged is True else skip_unchanged or None
    if settings and not image.build.change_gate:
        raise InputError("this build has no change gate; choose --build always_on")
    gate = Gate(settings, late=not image.build.buffers(loaded.size)) if settings else None

    inputs = [model, video, recording.files, labels, build.config]
    Guard(inputs).check(Path(output) / FRAMES)  # Even if no frame turns out to be sent.
    with output_folder(output, "filter", inputs, (_SCORES, _SUMMARY)) as folder:
        (folder / FRAMES).mkdir()
        with (folder / _SCORES).open(
            "w", encoding="utf-8", errors="surrogateescape", newline=""
        ) as table:
            run = Run(Core(loaded, image.build, reading, gate, wanted), folder, table, truth)
            frames = batches(recording, fps, progress)
            if rtl:
                from lanner.filtering.rtl import on_rtl  # The hardware is slow to import.

                progress("Building the simulator", 0, 0)
                engine = kinds.fit_build(loaded, build)[1]
                on_rtl(loaded, engine, lambda simulate: run.play(frames, simulate))
            else:
                run.play(frames)
        if not run.examined:
            raise InputError(f"no frame can be read: {run.unreadable[0]}")
        if truth:
            truth.check_all_met()
        sent, computed = run.sent / run.examined, run.computed / run.examined
        past_gate = computed if gate else None
        load = kinds.core_load(image.build, loaded.size, run.spent, device, past_gate)
        system = device.energy(load, sent)
        warnings = [f"{video}: {recording.damage}"] if recording.damage else []
        warnings += [f"{cause}; the frame was left out" for cause in run.unreadable]
        if cause := load.too_slow_for(device.fps):
            warnings.append(cause)
        if truth and not run.events.result.events:
            warnings.append(f"{labels}: marks none of the {run.frames:,} frames that were read")
        result = Filtering(
            output=Path(output),
            build=build_name,
            rtl=rtl,
            frames=run.frames,
            frames_examined=run.examined,
            frames_computed=run.computed,
            computed_share=computed,
            frames_sent=run.sent,
            frames_transmitted=sent,
            cycles_per_image=computed * run.spent.cycles,
            energy_uj=computed * run.spent.energy_uj,
            average_power_uw=load.average_power_uw(device.fps),
            power=Power.of(load, device),
            system_energy_gain=system.gain,
            system=system,
            device=device,
            gate=settings,
            persistence=run.events.result if truth else None,
            truncated=bool(recording.damage or run.unreadable),
            warnings=warnings,
        )
        (folder / _SUMMARY).write_text(json.dumps(asdict(result), indent=2, default=str))
    return result


def _sought(model: Model, positive: str | None) -> tuple[str | None, int | None]:
    """What the model looks for; and that label's index, if it is the caller who names it."""
    own = (model.sapphire if isinstance(model, SystemModel) else model).positive
    if positive is None:
        return own, None
    if own is not None:
        raise InputError(f"the model looks for {own!r} already; leave out --positive")
    if (label := find_name(positive, model.classes)) is None:
        raise InputError(f"the model has no class {positive!r}; it has {listing(model.classes)}")
    return model.classes[label], label


def _own_camera(
    model: Model, recording: Recording, device: Device, build: BuildChoice
) -> Camera | None:
    """The camera that the recording stands for, unless the chosen build has no such input."""
    chosen = replace(build, name=build.name or "always_on").resolve(kinds.kind_of(model).core)
    if not chosen.camera:
        return None
    frame = recording.frame_size() if max(model.size) < chosen.scaled_side else None
    return camera_for(frame or model.size, model.size, device.fps)
