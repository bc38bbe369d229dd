"""A recording, the model that watches it, and the camera that the two stand for."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from lanner.filtering.camera import camera_for
from lanner.filtering.run import Core, Log, Run, batches
from lanner.results.filter import Filtering, ObjectFiltering
from lanner.results.power import Power
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.data import Reading
from lanner_model.data.dataset import find_name, listing
from lanner_model.data.events import Events
from lanner_model.data.video import Recording
from lanner_model.evaluate.sightings import objects_of
from lanner_model.golden.change_gate import Gate
from lanner_model.io.files import StrPath
from lanner_model.models.model import Model
from lanner_spec.camera import Camera, ChangeGate
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress


@dataclass(frozen=True)
class VideoSettings:
    """How a recording is played. `filter_video` describes its keywords of the same names."""

    fps: float | None = None
    source_fps: float | None = None
    positive: str | None = None
    skip_unchanged: bool | ChangeGate = False
    labels: StrPath | None = None

    def __post_init__(self) -> None:
        for name, rate in (("fps", self.fps), ("source-fps", self.source_fps)):
            if rate is not None and not 1e-6 <= rate <= 1e6:
                raise InputError(f"{name} must be above 0 and at most a million, not {rate:g}")

    @property
    def gate(self) -> ChangeGate | None:
        return ChangeGate() if self.skip_unchanged is True else self.skip_unchanged or None


class Job:
    """Making one checks the options against the model and the recording. Run it once."""

    def __init__(
        self,
        model: Model,
        video: StrPath,
        settings: VideoSettings,
        reading: Reading,
        device: Device,
        build: BuildChoice,
    ) -> None:
        self._settings, self._choice, labels = settings, build, settings.labels
        sought, wanted = _sought(model, settings.positive)
        if labels is not None and not sought:
            raise InputError("--labels needs --positive LABEL, since this tree has none of its own")
        self.recording = recording = Recording(video, settings.source_fps)
        self._truth = Events(Path(labels), sought, recording) if labels else None

        device = replace(device, fps=min(settings.fps or math.inf, recording.fps))
        camera = device.camera or _own_camera(model, recording, device, build)
        self._device = replace(device, camera=camera)
        self._build_name, image = kinds.fit_build(model, build, camera)
        if settings.gate and not image.build.change_gate:
            raise InputError("this build has no change gate; choose --build always_on")
        late = not image.build.buffers(model.size)
        gate = Gate(settings.gate, late=late) if settings.gate else None
        self.core = Core(model, image.build, reading.for_model(model), gate, wanted)

    @property
    def inputs(self) -> list[object]:
        """The files that no output may replace, but for the model's."""
        recording = self.recording
        return [recording.path, recording.files, self._settings.labels, self._choice.config]

    def run(self, log: Log, output: Path, progress: Progress, rtl: bool = False) -> Filtering:
        """Judge the frames in order, and tell `log` of each."""
        run = Run(self.core, log, self._truth)
        frames = batches(self.recording, self._settings.fps, progress)
        if rtl:
            from lanner.filtering.rtl import on_rtl  # The hardware is slow to import.

            progress("Building the simulator", 0, 0)
            engine = kinds.fit_build(self.core.model, self._choice)[1]
            on_rtl(self.core.model, engine, lambda simulate: run.play(frames, simulate))
        else:
            run.play(frames)
        if not run.examined:
            raise InputError(f"no frame can be read: {run.unreadable[0]}")
        if self._truth:
            self._truth.check_all_met()
        return self._summary(run, output, rtl)

    def _summary(self, run: Run, output: Path, rtl: bool) -> Filtering:
        core, device, recording = self.core, self._device, self.recording
        sent, computed = run.sent / run.examined, run.computed / run.examined
        past_gate = computed if core.gate else None
        load = kinds.core_load(core.build, core.model.size, run.spent, device, past_gate)
        system = device.energy(load, sent)
        warnings = [f"{recording.path}: {recording.damage}"] if recording.damage else []
        warnings += [f"{cause}; the frame was left out" for cause in run.unreadable]
        if cause := load.too_slow_for(device.fps):
            warnings.append(cause)
        if self._truth and not run.events.result.events:
            labels = self._settings.labels
            warnings.append(f"{labels}: marks none of the {run.frames:,} frames that were read")
        persistence = {name: events.result for name, events in run.object_events.items()}
        return Filtering(
            output=output,
            build=self._build_name,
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
            gate=self._settings.gate,
            persistence=run.events.result if self._truth else None,
            objects={
                name: ObjectFiltering(run.fired[name], persistence.get(name))
                for name in objects_of(core.model)
            },
            truncated=bool(recording.damage or run.unreadable),
            warnings=warnings,
        )


def _sought(model: Model, positive: str | None) -> tuple[tuple[str, ...], int | None]:
    """What the model looks for; and that label's index, if it is the caller who names it."""
    own = objects_of(model)
    if positive is None:
        return own, None
    if own:
        raise InputError(f"the model looks for {listing(own)} already; leave out --positive")
    if (label := find_name(positive, model.classes)) is None:
        raise InputError(f"the model has no class {positive!r}; it has {listing(model.classes)}")
    return (model.classes[label],), label


def _own_camera(
    model: Model, recording: Recording, device: Device, build: BuildChoice
) -> Camera | None:
    """The camera that the recording stands for, unless the chosen build has no such input."""
    chosen = replace(build, name=build.name or "always_on").resolve(kinds.kind_of(model).core)
    if not chosen.camera:
        return None
    frame = recording.frame_size() if max(model.size) < chosen.scaled_side else None
    return camera_for(frame or model.size, model.size, device.fps)
