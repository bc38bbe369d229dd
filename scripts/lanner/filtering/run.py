"""Judging a recording's frames in order."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lanner_model.cost.runs import Spent
from lanner_model.data import Pixels, Reading
from lanner_model.data.events import CLOCK_SLACK, Events
from lanner_model.data.images import UnreadableImageError
from lanner_model.data.video import Frame, Recording
from lanner_model.evaluate.detection import EventCounter
from lanner_model.evaluate.sightings import Sighting
from lanner_model.evaluate.verdicts import judge
from lanner_model.golden.change_gate import Gate
from lanner_model.models.model import Model, label_name
from lanner_model.ops.threads import in_threads
from lanner_spec.build import Build
from lanner_spec.progress import Progress

_BATCH = 8

Simulate = Callable[[list[Frame], Pixels], int]
"""Runs frames on the RTL, and returns the cycles that they took."""


@dataclass(frozen=True)
class Batch:
    """A stretch of the recording: the number and time of every frame, and those to examine."""

    passed: list[tuple[int, float]]
    examined: list[Frame]


def batches(recording: Recording, fps: float | None, progress: Progress) -> Iterator[Batch]:
    """Subsampling takes the first frame of each 1/`fps` seconds."""
    batch, last_slot = Batch([], []), None
    for frame in recording:
        progress("Filtering", frame.number, recording.count)
        slot = math.floor((frame.time + CLOCK_SLACK) * fps) if fps else frame.number
        if slot != last_slot:
            if len(batch.examined) == _BATCH:
                yield batch
                batch = Batch([], [])
            batch.examined.append(frame)
        batch.passed.append((frame.number, frame.time))
        last_slot = slot
    yield batch


@dataclass(frozen=True)
class Core:
    """What looks at the frames."""

    model: Model
    build: Build
    reading: Reading
    gate: Gate | None
    wanted: int | None
    """The label whose frames a tree with no threshold sends. With none, it sends each change."""


class Outcome(NamedTuple):
    """What became of a frame that was examined."""

    label: str
    score: float
    computed: bool
    """If not, the change gate repeated the last answer."""
    sent: bool
    shows_object: bool
    """By the user's labels. With none, no frame does."""
    sighting: Sighting


Log = Callable[[Frame, Outcome], None]


class _Answer(NamedTuple):
    label: int
    score: float
    passed: bool | None
    """A detector's decision."""
    sighting: Sighting


class Run:
    """Judges batches, tells `log` of each frame, and keeps only totals."""

    def __init__(self, core: Core, log: Log, truth: Events | None) -> None:
        self._core, self._log, self._truth = core, log, truth
        self._last: _Answer | None = None
        self._spent = np.zeros(len(Spent._fields))
        self.unreadable: list[str] = []
        """What was wrong with each frame that had to be left out."""
        self.frames = self.examined = self.computed = self.sent = 0
        self.fired: Counter[str] = Counter()
        self.events = EventCounter()
        """Of any object, caught by any frame that is sent."""
        self.object_events = {name: EventCounter() for name in truth.objects} if truth else {}

    @property
    def spent(self) -> Spent:
        """On each frame that was computed."""
        return Spent(*(self._spent / self.computed).tolist())

    def play(self, batches: Iterator[Batch], simulate: Simulate | None = None) -> None:
        gate = self._core.gate
        for batch in batches:
            readable, changed = [], {}
            read = in_threads(self._pixels, batch.examined)
            for frame, pixels in zip(batch.examined, read, strict=True):
                if isinstance(pixels, str):
                    self.unreadable.append(pixels)
                    continue
                readable.append(frame)
                if gate is None or gate.computes(pixels):
                    changed[frame.number] = pixels
            fresh = [frame for frame in readable if frame.number in changed]
            answers = self._compute(fresh, np.stack([*changed.values()]), simulate) if fresh else {}
            truth = self._truth
            shown = {n: truth.shown(n, time) for n, time in batch.passed} if truth else {}
            outcomes = {
                frame.number: self._record(
                    frame, answers.get(frame.number), bool(shown.get(frame.number))
                )
                for frame in readable
            }
            self.frames += len(batch.passed)
            for number, objects in shown.items():
                self._count_events(objects, outcomes.get(number))

    def _count_events(self, shown: set[str], outcome: Outcome | None) -> None:
        """`outcome` is None for a frame that was not examined."""
        self.events.add(bool(shown), outcome.sent if outcome else None)
        for name, events in self.object_events.items():
            events.add(name in shown, name in outcome.sighting.fired if outcome else None)

    def _pixels(self, frame: Frame) -> Pixels | str:
        """What the model sees, or why the frame cannot be read."""
        try:
            return frame.pixels(self._core.model.size, self._core.reading)
        except UnreadableImageError as error:
            return str(error)

    def _compute(
        self, frames: list[Frame], images: Pixels, simulate: Simulate | None
    ) -> dict[int, _Answer]:
        """The engine's answers, by frame number."""
        verdicts = judge(self._core.model, self._core.build, images)
        spent = verdicts.spent
        if simulate:
            spent = spent._replace(cycles=simulate(frames, images) / len(frames))
        self._spent += len(frames) * np.array(spent)
        self.computed += len(frames)
        answers = map(_Answer, verdicts.labels, verdicts.scores, verdicts.sent, verdicts.sightings)
        return {frame.number: answer for frame, answer in zip(frames, answers, strict=True)}

    def _record(self, frame: Frame, computed: _Answer | None, shows_object: bool) -> Outcome:
        """Count and log the frame."""
        answer = computed or self._last
        assert answer, "the gate computes the first frame"
        sent, self._last = self._sends(answer), answer
        self.examined += 1
        self.sent += sent
        self.fired.update(answer.sighting.fired)
        label = label_name(self._core.model, answer.label)
        fresh = computed is not None
        outcome = Outcome(label, answer.score, fresh, sent, shows_object, answer.sighting)
        self._log(frame, outcome)
        return outcome

    def _sends(self, answer: _Answer) -> bool:
        if answer.passed is not None:
            return answer.passed
        if self._core.wanted is not None:
            return answer.label == self._core.wanted
        return self._last is None or answer.label != self._last.label
