"""The system: each detector and its builds, in front of the few NeuE builds that suit the tree."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanner.exploring.detectors import DetectorFamily, validated
from lanner.exploring.family import Family, Variant, screen
from lanner.exploring.points import pareto_front
from lanner.exploring.space import Space, Sweep, check_count, check_list, combinations, plain_name
from lanner_model import kinds
from lanner_model.cost.runs import DetectorRun, Run, SystemRun
from lanner_model.data import Pixels
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_spec.bits import power_of_two
from lanner_spec.build import Build, Setting
from lanner_spec.errors import InputError
from lanner_spec.system import SystemBuild

_QUEUE = "thumbnail_pixels"
_QUEUE_RULES = SystemBuild.model_json_schema()["properties"][_QUEUE]


def system_family(
    detectors: DetectorFamily, tree: FalconModel, sample: Pixels
) -> Family[SystemModel, SystemRun]:
    """The tree works on `sample`'s thumbnails, for the share of frames that the detector keeps."""
    kept = validated(detectors.dear.model, "frames_transmitted")
    if kept is None:
        kept = float(detectors.dear.shares @ [frame.positive for frame in detectors.dear.frames])
    thumbnails, named = downscale(sample, tree.size), np.full(len(sample), kept / len(sample))

    def joined(run: DetectorRun) -> SystemRun:
        return SystemRun(SystemModel(run.model, tree), run, thumbnails, named)

    variants = [
        Variant(v.algorithm, SystemModel(v.model, tree), v.accuracy, v.dear_share, v.eligible)
        for v in detectors.variants
    ]
    return Family(variants, joined(detectors.cheap), joined(detectors.dear))


class SystemSpace:
    """Both cores' spaces. A name may start with its core's, as it must for `--set`."""

    def __init__(self, start: Build, held: Iterable[str], sweep: Sweep) -> None:
        start = SystemBuild.checked(start)
        self.start, names = start, [plain_name(key) for key in held]
        own = [name for name in start.parameters if "." not in name]
        self._own = {name: [getattr(start, name)] for name in own if name in names}
        sweeps: dict[str, dict[str, Sequence[Setting]]] = {"neue": {}, "sapphire": {}}
        for key, values in sweep.items():
            name = plain_name(key)
            if name.removeprefix("neue.") == "delta":
                raise InputError("--sweep delta: explore the tree alone, before `lanner merge`")
            if name in self._own:
                raise InputError(f"--sweep {key}: is given twice, here or with --set")
            if name in own:
                check_list(key, values)
                typed = (getattr(start.changed({name: value}), name) for value in values)
                self._own[name] = list(dict.fromkeys(typed))
            elif name.startswith("neue.") or name in start.neue.parameters:
                sweeps["neue"][key] = values
            else:
                sweeps["sapphire"][key] = values
        if "neue.clock_mhz" in map(plain_name, sweep):
            raise InputError("--sweep neue.clock_mhz: the cores share one clock, clock_mhz")
        self._tree = Space(start.neue, names, sweeps["neue"])
        self._detector = Space(start.sapphire, names, sweeps["sapphire"])
        self.algorithm, self.clocks = self._detector.algorithm, self._detector.clocks
        self._neues: list[Build] = []
        self._starts = False

    def check_fit(self, model: Model) -> None:
        assert isinstance(model, SystemModel)
        self._tree.check_fit(model.falcon)
        self._detector.check_fit(model.sapphire)
        if not self._joins(model):
            kinds.compile_model(model, self.start.changed({_QUEUE: max(self._own[_QUEUE])}))

    def keep_best_neues(self, family: Family[Model, Run]) -> None:
        """Keep the NeuE builds that no other beats behind a detector at its fastest."""
        assert isinstance(family.dear, SystemRun)
        run, model = replace(family.dear, detector=None), family.dear.model
        neues = list(self._tree.builds(model.falcon))
        builds = [self.start.changed({"neue": neue.engine_parameters}) for neue in neues]
        points = screen(Family(family.variants[:1], run, run), builds, self.clocks)
        front = [point.build for point in pareto_front(points)]
        self._neues = [build.neue for build in builds if build.parameters in front]
        self._starts = self.start.neue in neues and all(
            getattr(self.start, name) in values for name, values in self._own.items()
        )

    def builds(self, model: Model) -> Iterator[Build]:
        """Those that `model` fits, once `keep_best_neues` has run."""
        assert isinstance(model, SystemModel)
        sapphires, joins = list(self._detector.builds(model.sapphire)), self._joins(model)
        check_count(len(sapphires) * len(self._neues) * len(joins))
        every = [
            self.start.changed(
                {"sapphire": sapphire.engine_parameters, "neue": neue.engine_parameters} | join
            )
            for sapphire, neue, join in itertools.product(sapphires, self._neues, joins)
        ]
        fits = self.start.thumbnail_pixels >= math.prod(model.falcon.size)
        starts = self._starts and fits and self.start.sapphire in sapphires
        return iter(dict.fromkeys([*every, *[self.start] * starts]))

    def _joins(self, model: SystemModel) -> list[dict[str, Setting]]:
        """The system's own parameters. Unless named, the queue holds one thumbnail, or two."""
        pixels = math.prod(model.falcon.size)
        least, most = _QUEUE_RULES["minimum"], _QUEUE_RULES["maximum"]
        sizes = sorted({min(max(power_of_two(n * pixels), least), most) for n in (1, 2)})
        return [
            join
            for join in combinations({_QUEUE: sizes} | self._own)
            if int(join[_QUEUE]) >= pixels
        ]
