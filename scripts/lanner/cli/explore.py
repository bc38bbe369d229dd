"""`lanner explore`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError, InputError


@common.app.command()
def explore(
    model: common.ModelArgument,
    data: common.DataArgument,
    output: common.OutputOption,
    goal: Annotated[
        Literal["energy", "throughput", "area", "accuracy"],
        Option(case_sensitive=False, help="What the chosen point is best at."),
    ] = "energy",
    min_accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="The least accuracy. Default: the model's own.")
    ] = None,
    min_images_per_second: Annotated[float | None, Option(help="The least throughput.")] = None,
    max_energy_uj: Annotated[float | None, Option(help="The most energy for an image.")] = None,
    max_power_mw: Annotated[float | None, Option(help="The most power at full speed.")] = None,
    max_area_mm2: Annotated[float | None, Option(help="The most area, with SRAM.")] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,...", help="Values of a build parameter or an algorithm choice."),
    ] = None,
    keep_model: Annotated[bool, Option("--keep-model", help="Sweep only builds.")] = False,
    validation: Annotated[
        Path | None, Option(metavar="DATA", help="FALCON: images that the tree has not seen.")
    ] = None,
    images: Annotated[int, Option(help="The most images to train and judge on.")] = 5000,
    confirm: Annotated[int, Option(help="How many of the best points to run in RTL, 0 to 5.")] = 5,
    jobs: common.JobsOption = None,
    scheduler: common.SchedulerOption = None,
    bit_depth: common.BitDepthOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Choose a build by energy, throughput, area and accuracy."""
    from lanner.api.explore import explore
    from lanner.cli.views.explore import show_exploration
    from lanner.exploring.points import Limits

    limits = Limits(min_accuracy, min_images_per_second, max_energy_uj, max_power_mw, max_area_mm2)
    with common.progress_display() as progress:
        result = explore(
            model,
            common.source(data, bit_depth),
            output,
            goal=goal,
            limits=limits,
            sweep=_lists(sweep or []),
            keep_model=keep_model,
            validation=common.source(validation, bit_depth) if validation else None,
            images=images,
            confirm=confirm,
            build=common.build_choice(build, config, settings),
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    common.emit(result, as_json, show_exploration)
    if mismatches := sum(check.mismatches for check in result.confirmed):
        raise CheckError(f"FAIL: {mismatches:,} mismatches between the RTL and the golden model")


def _lists(sweeps: list[str]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for sweep in sweeps:
        key, _, text = sweep.partition("=")
        if not (values := text.replace(",", " ").split()):
            raise InputError(f"--sweep {sweep}: expected KEY=A,B,...")
        lists.setdefault(key, []).extend(values)
    return lists
