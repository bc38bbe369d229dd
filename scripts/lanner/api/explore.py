"""Find the builds and algorithm choices that are worth having, and choose one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from lanner.exploring import output as files
from lanner.exploring.confirm import confirm_point
from lanner.exploring.family import screen
from lanner.exploring.points import Limits, pareto_front
from lanner.exploring.resume import Runner, model_digest
from lanner.exploring.space import Space
from lanner.exploring.survey import IMAGES, Request, Survey
from lanner.exploring.survey import survey as survey_of
from lanner.exploring.systems import SystemSpace
from lanner.results.explore import GOALS, Exploration, Point, best, describe
from lanner_model import kinds
from lanner_model.cost.runs import Run
from lanner_model.data import data_files
from lanner_model.io.files import StrPath, output_folder
from lanner_model.models.file import as_model, save_model
from lanner_model.models.model import Model
from lanner_model.models.system import SystemModel
from lanner_model.train.sapphire.design import MAX_FRAMES
from lanner_spec.build import Setting, flatten
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

MAX_CONFIRMED = 5
MIN_IMAGES = 10
_BUILDS_PER_JOB = 16


def explore(
    model: StrPath | Model,
    data: StrPath,
    output: StrPath,
    *,
    goal: str = "energy",
    limits: Limits | None = None,
    sweep: Mapping[str, Sequence[Setting]] | None = None,
    keep_model: bool = False,
    validation: StrPath | None = None,
    images: int = IMAGES,
    confirm: int = MAX_CONFIRMED,
    build: BuildChoice = BuildChoice(),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = quiet,
) -> Exploration:
    """Explore on `data`'s training part; write `build.toml`, `model.lanner` and all the points.

    The choice is the best for `goal` within `limits`, and is as accurate as the model's own
    settings unless `limits.min_accuracy` is given. `sweep` lists values by parameter, and
    `keep_model` sweeps only builds. `validation` holds images that a tree has not seen. A system's
    tree stays as it is. Up to `confirm` points of the front run in RTL. Finished jobs are cached,
    so a second call resumes.
    """
    _check(goal, images, confirm, jobs)
    limits = limits or Limits()
    loaded = as_model(model)
    core, runner = kinds.kind_of(loaded).core, Runner(jobs, scheduler, progress)
    kind_of_space = SystemSpace if isinstance(loaded, SystemModel) else Space
    space = kind_of_space(build.resolve(core), flatten(build.settings), sweep or {})
    if keep_model and space.algorithm:
        raise InputError(f"--sweep {next(iter(space.algorithm))}: --keep-model forbids that")
    space.check_fit(loaded)

    with output_folder(
        output, "explore", [model, data_files(data), data_files(validation), build.config]
    ) as folder:
        asked = None if keep_model else space.algorithm
        survey = survey_of(loaded, Request(data, validation, asked, images, runner))
        variants = [variant for _, family in survey.families for variant in family.variants]
        own = variants[0]
        if own.accuracy is None and limits.min_accuracy is not None:
            raise InputError("--min-accuracy: the model notes none; leave out --keep-model")
        points = _screen(survey, space, runner)
        allowed = limits.within(points)
        eligible = pareto_front([point for point in allowed if point.eligible])
        doubtful = [point for point in pareto_front(allowed) if not point.eligible]
        front = sorted(eligible + doubtful, key=lambda point: point.costs)
        chosen = best(_as_accurate(eligible, own.accuracy, limits), goal)

        def model_of(point: Point) -> Model:
            return next(v.model for v in variants if v.algorithm == point.algorithm)

        pairs = [(point, model_of(point)) for point in _corners(eligible, chosen)[:confirm]]
        sample = survey.sample
        checks = [((p, model_digest(m), sample.tobytes()), (p, m, sample)) for p, m in pairs]
        confirmed = runner.run("Confirming in RTL", confirm_point, checks)
        start = own.algorithm, space.start.parameters, max(space.clocks)
        result = Exploration(
            core=core,
            images=survey.images,
            points=len(points),
            goal=goal,
            chosen=chosen,
            start=next((p for p in points if (p.algorithm, p.build, p.clock_mhz) == start), None),
            front=front,
            confirmed=confirmed,
            notes=survey.notes,
            jobs_run=runner.done,
            jobs_reused=runner.reused,
            config=Path(output) / "build.toml",
            model=Path(output) / "model.lanner",
        )
        save_model(model_of(chosen), folder / result.model.name)
        files.write_points(folder / "points.csv", points, front)
        for name, text in {
            result.config.name: files.build_toml(core, chosen),
            "front.svg": files.front_chart(front, chosen),
            "summary.json": json.dumps(asdict(result), default=str, indent=2) + "\n",
        }.items():
            (folder / name).write_bytes(text.encode())
    return result


def _check(goal: str, images: int, confirm: int, jobs: int | None) -> None:
    if goal not in GOALS:
        raise InputError(f"there is no goal {goal!r}; choose {', '.join(GOALS)}")
    if not MIN_IMAGES <= images <= MAX_FRAMES:
        raise InputError(f"--images must be from {MIN_IMAGES} to {MAX_FRAMES:,}, not {images}")
    if not 0 <= confirm <= MAX_CONFIRMED:
        raise InputError(f"--confirm must be from 0 to {MAX_CONFIRMED}, not {confirm}")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}")


def _screen(survey: Survey[Model, Run], space: Space | SystemSpace, runner: Runner) -> list[Point]:
    jobs = []
    if isinstance(space, SystemSpace):
        space.keep_best_neues(survey.families[0][1])
    for key, family in survey.families:
        if not (builds := list(space.builds(family.dear.model))):
            survey.notes.append(f"No build holds {describe(family.variants[0].algorithm)}.")
        for first in range(0, len(builds), _BUILDS_PER_JOB):
            some = builds[first : first + _BUILDS_PER_JOB]
            jobs.append(((key, some, space.clocks), (family, some, space.clocks)))
    return [point for some in runner.run("Screening builds", screen, jobs) for point in some]


def _as_accurate(points: list[Point], accuracy: float | None, limits: Limits) -> list[Point]:
    if limits.min_accuracy is not None:
        return points
    if kept := [point for point in points if (point.accuracy or 0) >= (accuracy or 0)]:
        return kept
    reach = best(points, "accuracy").accuracy
    raise InputError(
        f"within the limits accuracy reaches {reach:.4g}, and the model's own is {accuracy:.4g}; "
        "give --min-accuracy to accept less"
    )


def _corners(front: list[Point], chosen: Point) -> list[Point]:
    """The chosen point, the best for each goal, then others. The clock changes nothing in RTL."""
    along = front[:: max(len(front) // MAX_CONFIRMED, 1)]
    distinct: dict[str, Point] = {}
    for point in (chosen, *(best(front, goal) for goal in GOALS), *along, *front):
        distinct.setdefault(repr((point.algorithm, point.build)), point)
    return list(distinct.values())
