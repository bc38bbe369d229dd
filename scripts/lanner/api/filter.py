"""Run a recording through the frame filter, and keep the frames that it would send."""

import csv
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from lanner.api.predict import NOT_FOUND
from lanner.results.power import Power
from lanner_model import kinds
from lanner_model.cost.device import Device, SystemEnergy
from lanner_model.cost.runs import Spent
from lanner_model.data import Fit, Pixels, Reading
from lanner_model.data.events import CLOCK_SLACK, Events
from lanner_model.data.images import UnreadableImageError
from lanner_model.data.video import Frame, Recording
from lanner_model.evaluate.detection import EventCounter, Persistence
from lanner_model.evaluate.verdicts import judge
from lanner_model.io.files import StrPath, csv_cell, output_folder
from lanner_model.io.guard import Guard
from lanner_model.models.file import load_model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.ops.threads import in_threads
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.errors import CheckError, InputError
from lanner_spec.image import MemoryImage
from lanner_spec.progress import Progress, quiet

_BATCH = 8
_FRAMES, _SCORES, _SUMMARY = "frames", "scores.csv", "summary.json"

Simulate = Callable[[list[Frame], Pixels], int]
"""Runs frames on the RTL, and returns the cycles that they took."""


@dataclass(frozen=True)
class Filtering:
    """A run's summary. Shares, cycles and energy are over the frames examined."""

    output: Path
    build: str
    rtl: bool
    frames: int
    frames_examined: int
    frames_sent: int
    frames_transmitted: float
    cycles_per_image: float
    energy_uj: float
    average_power_uw: float
    """At the rate that is examined, idle time included."""
    power: Power
    system_energy_gain: float
    system: SystemEnergy
    device: Device
    persistence: Persistence | None
    truncated: bool
    warnings: list[str]


def filter_video(
    model: StrPath,
    video: StrPath,
    output: StrPath,
    *,
    fps: float | None = None,
    source_fps: float | None = None,
    labels: StrPath | None = None,
    rtl: bool = False,
    bit_depth: int | None = None,
    fit: Fit | None = None,
    device: Device = Device(),
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Filtering:
    """Write `frames/`, `scores.csv` and `summary.json` into `output`.

    `fps` subsamples the recording. The camera is taken to run at the rate that is examined,
    whatever `device.fps` says.
    """
    for name, rate in (("fps", fps), ("source-fps", source_fps)):
        if rate is not None and not 1e-6 <= rate <= 1e6:
            raise InputError(f"{name} must be above 0 and at most a million, not {rate:g}")
    loaded = load_model(model, ("sapphire", "system"))
    build_name, image = kinds.fit_build(loaded, build, device.camera)
    reading = Reading(bit_depth, fit).for_model(loaded)
    recording = Recording(video, source_fps)
    detector = loaded.sapphire if isinstance(loaded, SystemModel) else loaded
    truth = None if labels is None else Events(Path(labels), detector.positive, recording)

    inputs = [model, video, recording.files, labels, build.config]
    Guard(inputs).check(Path(output) / _FRAMES)  # Even if no frame turns out to be sent.
    with output_folder(output, "filter", inputs, (_SCORES, _SUMMARY)) as folder:
        (folder / _FRAMES).mkdir()
        with (folder / _SCORES).open(
            "w", encoding="utf-8", errors="surrogateescape", newline=""
        ) as table:
            run = _Run(loaded, image.build, reading, folder, table, truth)
            batches = _batches(recording, fps, progress)
            if rtl:
                _on_rtl(loaded, image, lambda simulate: run.play(batches, simulate), progress)
            else:
                run.play(batches, None)
        if not run.examined:
            raise InputError(f"no frame can be read: {run.unreadable[0]}")
        if truth:
            truth.check_all_met()
        sent, spent = run.sent / run.examined, Spent(*(run.spent / run.examined).tolist())
        device = replace(device, fps=min(fps or math.inf, recording.fps))
        load = kinds.core_load(image.build, loaded.size, spent, device)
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
            frames_sent=run.sent,
            frames_transmitted=sent,
            cycles_per_image=spent.cycles,
            energy_uj=spent.energy_uj,
            average_power_uw=load.average_power_uw(device.fps),
            power=Power.of(load, device),
            system_energy_gain=system.gain,
            system=system,
            device=device,
            persistence=run.events.result if truth else None,
            truncated=bool(recording.damage or run.unreadable),
            warnings=warnings,
        )
        (folder / _SUMMARY).write_text(json.dumps(asdict(result), indent=2, default=str))
    return result


@dataclass(frozen=True)
class _Batch:
    """A stretch of the recording: the number and time of every frame, and those to examine."""

    passed: list[tuple[int, float]]
    examined: list[Frame]


def _batches(recording: Recording, fps: float | None, progress: Progress) -> Iterator[_Batch]:
    """Subsampling takes the first frame of each 1/`fps` seconds."""
    batch, last_slot = _Batch([], []), None
    for frame in recording:
        progress("Filtering", frame.number, recording.count)
        slot = math.floor((frame.time + CLOCK_SLACK) * fps) if fps else frame.number
        if slot != last_slot:
            if len(batch.examined) == _BATCH:
                yield batch
                batch = _Batch([], [])
            batch.examined.append(frame)
        batch.passed.append((frame.number, frame.time))
        last_slot = slot
    yield batch


class _Run:
    """Judges batches, writes their frames and rows, and keeps only totals."""

    def __init__(
        self,
        model: SapphireModel | SystemModel,
        build: Build,
        reading: Reading,
        folder: Path,
        table: TextIO,
        truth: Events | None,
    ) -> None:
        self._model, self._build, self._folder, self._truth = model, build, folder, truth
        self._reading = reading
        self.unreadable: list[str] = []
        """What was wrong with each frame that had to be left out."""
        self._rows = csv.writer(table)
        self._rows.writerow(["frame", "time", "score", "sent", "label", "file"])
        self.frames = self.examined = self.sent = 0
        self.spent = np.zeros(len(Spent._fields))
        self.events = EventCounter()

    def play(self, batches: Iterator[_Batch], simulate: Simulate | None) -> None:
        for batch in batches:
            read = list(in_threads(self._pixels, batch.examined))
            self.unreadable += [each for each in read if isinstance(each, str)]
            pairs = zip(batch.examined, read, strict=True)
            good = [(frame, pixels) for frame, pixels in pairs if not isinstance(pixels, str)]
            sent = self._judge(good, simulate) if good else {}
            self.frames += len(batch.passed)
            if self._truth:
                for number, time in batch.passed:
                    self.events.add(self._truth.shows(number, time), sent.get(number))

    def _pixels(self, frame: Frame) -> Pixels | str:
        """What the model sees, or why the frame cannot be read."""
        try:
            return frame.pixels(self._model.size, self._reading)
        except UnreadableImageError as error:
            return str(error)

    def _judge(
        self, read: list[tuple[Frame, Pixels]], simulate: Simulate | None
    ) -> dict[int, bool]:
        """Write the frames' rows and files, and return which were sent, by number."""
        frames, images = [frame for frame, _ in read], np.stack([pixels for _, pixels in read])
        verdicts = judge(self._model, self._build, images)
        spent = verdicts.spent
        if simulate:
            spent = spent._replace(cycles=simulate(frames, images) / len(frames))
        self.spent += len(frames) * np.array(spent)
        self.examined += len(frames)
        self.sent += sum(verdicts.sent)
        for frame, keep, score, label in zip(
            frames, verdicts.sent, verdicts.scores, verdicts.labels, strict=True
        ):
            file = f"{_FRAMES}/{frame.save(self._folder / _FRAMES).name}" if keep else ""
            numbers = frame.number, f"{frame.time:.3f}", f"{score:.5f}", int(keep)
            name = NOT_FOUND if label < 0 else self._model.classes[label]
            self._rows.writerow([*numbers, csv_cell(name), file])
        return {frame.number: keep for frame, keep in zip(frames, verdicts.sent, strict=True)}


def _on_rtl(
    model: SapphireModel | SystemModel,
    image: MemoryImage,
    play: Callable[[Simulate], None],
    progress: Progress,
) -> None:
    """Call `play` with one simulated core, whose every result must be the golden model's."""
    # Only this mode needs the hardware and the simulators.
    from lanner_tb.check import check_batch
    from lanner_tb.design import core_design
    from lanner_tb.host import Host
    from lanner_tb.run import Setup, run

    def scenario(host: Host) -> None:
        def simulate(frames: list[Frame], images: Pixels) -> int:
            outcome = check_batch(host, model, images)
            if outcome.first:
                first = replace(outcome.first, image=frames[outcome.first.image].number)
                raise CheckError(f"the RTL differs from the golden model: {first}")
            return outcome.cycles

        host.load(image)
        play(simulate)

    progress("Building the simulator", 0, 0)
    # The traced build is the one that `lanner verify` compiles, so the two share it.
    run(core_design(image.build.changed({"trace": True})), image.build.core, scenario, Setup())
