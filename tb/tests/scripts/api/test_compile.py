"""`lanner compile`."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from lanner.api.compile import compile_model
from lanner.api.generate import generate
from lanner.bundle.bench_files import self_test
from lanner_model import kinds
from lanner_model.models.file import save_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError

PROGRAM = """
#include <stdio.h>
#include "cats.h"
int main(void) {
    fwrite(cats_image, 4, CATS_IMAGE_WORDS, stdout);
    fwrite(cats_vectors, 1, CATS_VECTOR_BYTES, stdout);
    for (int k = 0; k < CATS_CLASSES; ++k) puts(cats_classes[k]);
}
"""


def test_every_format_holds_the_same_words_and_names_stay_text(tmp_path):
    model = replace(self_test("sapphire")[0][0], positive='"); */ ??/ %s \\ chat é7 猫')
    save_model(model, tmp_path / "model.lanner")
    out = compile_model(tmp_path / "model.lanner", tmp_path / "out", name="cats").folder
    _, image = kinds.fit_build(model, BuildChoice())
    words = image.words()
    assert np.array_equal(np.fromfile(out / "cats.bin", "<u4"), words)
    assert [int(line, 16) for line in (out / "cats.hex").read_text().split()] == words.tolist()
    assert (out / "cats_vectors.bin").read_bytes() == image.external != b""
    assert json.loads((out / "cats.json").read_text())["classes"] == list(model.classes)

    (out / "main.c").write_text(PROGRAM)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, "main.c", "cats.c"], cwd=out, check=True)
    names = "".join(f"{name}\n" for name in model.classes).encode()
    assert subprocess.check_output(out / "a.out") == words.tobytes() + image.external + names


def test_a_bad_name_or_a_misfit_writes_nothing(tmp_path):
    save_model(self_test("neue")[0][0], tmp_path / "model.lanner")
    with pytest.raises(InputError, match="--name"):
        compile_model(tmp_path / "model.lanner", tmp_path / "out", name="../up")
    with pytest.raises(InputError, match="weight_kib"):
        small = BuildChoice(settings={"weight_kib": 1})
        compile_model(tmp_path / "model.lanner", tmp_path / "out", build=small)
    assert not (tmp_path / "out").exists()


def test_models_and_a_bundle_can_share_a_folder(tmp_path):
    model = tmp_path / "model.lanner"
    save_model(self_test("neue")[0][0], model)
    written = generate("neue", tmp_path / "ip").files
    for name in ("cats", "dogs"):
        written += compile_model(model, tmp_path / "ip", name=name).files
    assert all((tmp_path / "ip" / name).is_file() for name in written)
