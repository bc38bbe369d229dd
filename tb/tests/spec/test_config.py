"""Build parameters, as users name and type them."""

import pytest

from lanner_spec.build import flatten
from lanner_spec.config import RECORD_NAME, BuildChoice, read_record, record
from lanner_spec.cores import CORES, build_class
from lanner_spec.errors import InputError


def from_file(tmp_path, content, core="neue", **settings):
    path = tmp_path / "build.toml"
    path.write_bytes(content)
    return BuildChoice(config=path, settings=settings).resolve(core)


@pytest.mark.parametrize(
    "content",
    [
        b"lanes = 8\nweight_kib = 64\n",
        b"\xef\xbb\xbf# mine\r\n\r\nLanes=8\r\nWEIGHT-KIB = '64'",
        b"[NeuE]\nlanes = 8.0\n'weight kib' = 0x40\n",
    ],
)
def test_a_file_as_people_type_it(tmp_path, content):
    assert from_file(tmp_path, content) == build_class("neue").preset(lanes=8, weight_kib=64)


def test_a_setting_wins_over_the_file(tmp_path):
    assert from_file(tmp_path, b"lanes = 8", lanes="4").lanes == 4


def test_a_system_takes_its_cores_as_tables(tmp_path):
    build = from_file(tmp_path, b"[neue]\nlanes = 8\n[sapphire]\ng_rows = 2", "system")
    assert (build.neue.lanes, build.sapphire.g_rows) == (8, 2)


@pytest.mark.parametrize("core", CORES)
def test_every_parameter_can_be_set_from_text(core):
    paper = build_class(core).preset("paper")
    typed = {key: str(value).lower() for key, value in flatten(paper.model_dump()).items()}
    assert BuildChoice(settings=typed).resolve(core) == paper


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"lane = 8", "no build parameter 'lane'; the nearest is 'lanes'"),
        (b"lanes = 5", "lanes = 5"),
        (b"lanes = true", "not a number"),
        (b"lanes = 8\nLANES = 4", "given twice"),
        (b"lanes: 8", "line 1"),
        ("lanes = 8".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"build\.toml: .*{cause}"):
        from_file(tmp_path, content)


def test_the_build_id_follows_every_parameter_but_the_trace():
    build = build_class("neue").preset()
    assert build.changed({"trace": True}).build_id == build.build_id
    assert build.changed({"lanes": 8}).build_id != build.build_id


@pytest.mark.parametrize("core", CORES)
def test_a_record_gives_its_build_back(tmp_path, core):
    build = build_class(core).preset("paper")
    (tmp_path / RECORD_NAME).write_text(record(build, "mine"))
    assert read_record(tmp_path) == (build, "mine")
