"""One page that shows how a model does on test data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lanner.api.evaluate import evaluate
from lanner.api.evaluate_sapphire import evaluate_sapphire
from lanner.api.evaluate_system import known_labels
from lanner.api.verify import Verification, verify
from lanner.cli.views.verify import failure
from lanner.exploring.points import parameters
from lanner.reporting import detector, page, tree
from lanner_model import kinds
from lanner_model.data import open_data
from lanner_model.golden.system import downscale
from lanner_model.io.files import StrPath, check_writable, write_file
from lanner_model.models.file import as_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import CheckError, InputError
from lanner_spec.progress import Progress, quiet

VERIFIED = {"falcon": 20, "sapphire": 4, "system": 4}


@dataclass(frozen=True)
class Report:
    path: Path
    evaluation: Any
    """What `evaluate` gives."""
    verification: Verification | None
    failure: str | None
    """Why the RTL failed its check, if it did. The page is written all the same."""


def report(
    model: StrPath | Any,
    data: StrPath,
    output: StrPath,
    *,
    verify_images: int | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Report:
    """Evaluate on `data`'s test part, and write one HTML file that needs no other.

    `verify_images` of the images also run through the RTL: 20 for a tree, or 4 frames, unless
    given. With 0, no simulator is needed.
    """
    if verify_images is not None and verify_images < 0:
        raise InputError(f"--verify must be 0 or more images, not {verify_images}")
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the page's name must end in .html")
    check_writable(output, [model, data, build.config])
    name = model.kind if hasattr(model, "kind") else Path(model).name
    loaded = as_model(model)
    result = evaluate(loaded, data, build=build, progress=progress)
    hardware = kinds.fit_build(loaded, build)[1].build

    checked, failed = None, None
    if limit := VERIFIED[loaded.kind] if verify_images is None else verify_images:
        try:
            checked = verify(loaded, data, limit=limit, build=build, progress=progress)
            failed = failure(checked) if checked.mismatches else None
        except CheckError as error:
            failed = f"FAIL: {error}"

    progress("Drawing the page", 0, 0)
    sections = _SECTIONS[loaded.kind](loaded, hardware, data, result)
    if loaded.kind != "falcon":
        sections["busy"] = checked and detector.busy_by_block(checked.counters_per_image)
    text = page.render(
        loaded.kind,
        name=name,
        data=Path(data).absolute().name,
        model=loaded,
        hardware=hardware,
        parameters=parameters(hardware),
        result=result,
        checked=checked,
        failed=failed,
        **sections,
    )
    write_file(output, text)
    return Report(Path(output), result, checked, failed)


def _falcon(model: Any, build: Any, data: StrPath, result: Any) -> dict[str, Any]:
    images = open_data(data, "test")
    truth = images.labels_for(model.classes)
    return {
        "tree": tree.study_tree(model, build, images.batches(model.size), truth),
        "delta_chart": tree.delta_chart(result),
    }


def _sapphire(model: Any, build: Any, data: StrPath, result: Any) -> dict[str, Any]:
    return {
        "filtering": result,
        "detector": detector.study_detector(model, build, open_data(data, "test")),
        "coverage_chart": detector.coverage_chart(result),
    }


def _system(model: Any, build: Any, data: StrPath, result: Any) -> dict[str, Any]:
    alone = BuildChoice(settings=build.sapphire.model_dump())
    filtering = evaluate_sapphire(model.sapphire, data, build=alone)
    sections = _sapphire(model.sapphire, build.sapphire, data, filtering)
    images, kept = open_data(data, "test"), sections["detector"].kept
    if not len(kept):
        return sections | {"tree": None}
    thumbnails = (downscale(batch, model.falcon.size) for batch in images.batches(model.size, kept))
    truth = known_labels(images, model.falcon.classes)[kept]
    return sections | {"tree": tree.study_tree(model.falcon, build.neue, thumbnails, truth)}


_SECTIONS = {"falcon": _falcon, "sapphire": _sapphire, "system": _system}
