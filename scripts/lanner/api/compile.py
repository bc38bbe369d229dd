"""A model as the memory image that firmware loads."""

import re
from pathlib import Path

from lanner.bundle.model_files import model_files
from lanner.bundle.render import write_files
from lanner.results.compile import Compiled
from lanner_model import kinds
from lanner_model.io.files import StrPath, output_folder
from lanner_model.models.file import load_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError


def compile_model(
    model: StrPath,
    output: StrPath,
    *,
    name: str = "model",
    build: BuildChoice = BuildChoice(),
) -> Compiled:
    """Write the memory image of `model` to `output`. `name` starts the file names and C symbols."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or name.lower() in (
        "lanner",
        "stdint",
    ):
        raise InputError(f"--name {name!r}: expected a C identifier that no other header has")
    loaded = load_model(model)
    build_name, image = kinds.fit_build(loaded, build)
    files = model_files(loaded, image, name)
    with output_folder(output, f"compile-{name}", [model, build.config]) as folder:
        write_files(folder, files)
    return Compiled(
        core=image.build.core,
        build=build_name,
        build_id=image.build.build_id,
        image_bytes=len(files[f"{name}.bin"]),
        vector_bytes=len(image.external),
        folder=Path(output),
        files=sorted(files),
    )
