"""Recordings, whole and damaged, and the labels that go with them."""

import numpy as np
import pytest
from PIL import Image

from lanner_model.data.events import Events
from lanner_model.data.video import Recording
from lanner_spec.errors import InputError
from tests.support.scenes import SIZE, scenes, write_video

FRAMES = scenes(0, [True] * 40)
LOSSY = {"pixel_format": "yuv420p"}
FORMATS = {
    "a.mkv": {},
    "a.avi": {"codec": "mpeg4", **LOSSY},
    "a.mp4": {"codec": "libx264", "movflags": "faststart", **LOSSY},
    "a.webm": {"codec": "libvpx", **LOSSY},
}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("vidéo") / "clip: 100%.mkv", FRAMES)


def test_lossless_video_gives_its_frames(video):
    frames = list(Recording(video))
    assert np.array_equal([frame.pixels(SIZE) for frame in frames], FRAMES)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 30, abs=1e-3)
    assert list(Recording(video, fps=2))[3].time == 1.5


@pytest.mark.parametrize("name", FORMATS)
def test_truncated_video_keeps_what_decodes(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES, **FORMATS[name])
    whole = Recording(path)
    assert len(list(whole)) == 40 and whole.damage is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    cut = Recording(path)
    assert 10 < len(list(cut)) < 40 and "truncated" in cut.damage


def test_phone_video_is_turned_upright(tmp_path):
    stored = np.ascontiguousarray(np.rot90(FRAMES[:2, :64], axes=(1, 2)))
    path = write_video(tmp_path / "a.mov", stored, "png", "rgb24", rotation=-90)
    assert np.array_equal(next(iter(Recording(path))).pixels((96, 64)), FRAMES[0, :64])


def test_files_that_are_not_videos(tmp_path):
    unfinished = write_video(tmp_path / "cut.mp4", FRAMES, "mpeg4", "yuv420p")
    unfinished.write_bytes(unfinished.read_bytes()[:9000])
    (tmp_path / "notes.txt").write_text("not a video\n" * 500)
    (tmp_path / "empty.mkv").touch()
    (tmp_path / "folder").mkdir()
    for name in ("cut.mp4", "notes.txt", "empty.mkv", "folder", "absent.mp4"):
        with pytest.raises(InputError, match=f"{name}: "):
            list(Recording(tmp_path / name))


def test_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 9, 100):
        Image.fromarray(FRAMES[0]).save(tmp_path / f"f{number}.png")
    (tmp_path / "labels.csv").write_text("path,kite\nf10.png,1\nf9.png,0")
    recording = Recording(tmp_path)
    assert [file.stem for file in recording.files] == ["f9", "f10", "f100"]
    assert marked(tmp_path / "labels.csv", recording) == [1]


def marked(path, recording):
    events = Events(path, ["kite"], recording)
    numbers = [frame.number for frame in recording if events.shown(frame.number, frame.time)]
    events.check_all_met()
    return numbers


@pytest.mark.parametrize(
    "text",
    [
        "frame\n2\n3\n4",
        "Frame;Kite\n1;no\n2,0;yes\n3;yes\n4;yes",
        "frame,label\n1,dog\n2,kite\n3,Kite\n4,kite",
        "start,end\n6.6E-02,1.66e-01",
        "id,start,end,notes\n1,0.067,0.167,far",
        "Events\n\nstart;end;label\n0:00,05;00:00:00.15;kite\n1;2;dog",
    ],
)
def test_ways_to_label(video, tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    assert marked(tmp_path / "labels.csv", Recording(video)) == [2, 3, 4]


@pytest.mark.parametrize("objects", [("A+", "A-"), ("Kite", "kite"), ("🐈", "🐕")])
def test_objects_with_like_names_keep_their_own_rows(video, tmp_path, objects):
    path = tmp_path / "labels.csv"
    path.write_text("frame,label\n0,{}\n1,{}\n2,🐇".format(*objects), "utf-8")
    events = Events(path, objects, Recording(video))
    assert [events.shown(number, 0) for number in range(3)] == [{objects[0]}, {objects[1]}, set()]


def test_rows_with_no_name_are_not_the_events_of_each_of_several_objects(video, tmp_path):
    (path := tmp_path / "labels.csv").write_text("frame\n2")
    events = Events(path, ["kite", "dog"], Recording(video))
    assert events.shown(2, 0) and events.objects == ()
    assert Events(path, ["kite"], Recording(video)).objects == ("kite",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,dog\n1,1", "needs a 'label' column or a 0/1 column 'kite'"),
        ("frame,label\n1,dog", "has no label 'kite'"),
        ("frame,label\n1,kite\n2,kite.", "line 3: 'kite.' is nearly 'kite'"),
        ("frame\n1.000", "line 2: '1.000' is not a frame number"),
        ("start,end\n2,1", "line 2: 'end' must come after"),
        ("start,end\nnoon,1", "line 2: 'noon' is not a time"),
        ("start;end\n1,234;2000", "line 2: the comma .* is ambiguous"),
        ("start,end\n0,1\n1.4,2", "line 3: is past the end of .* number 39, at 1.30 s"),
        ("frame\n39\n40", "line 3: is past the end"),
        ("start,end\n0.04,0.06", "line 2: falls between two frames"),
        ('start,end,notes\n0,0.2,"far\n0.5,1,near"', "line 2: a quote"),
        ("path\na.png", "labels for a video need"),
    ],
)
def test_label_faults_are_named(video, tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        marked(tmp_path / "labels.csv", Recording(video))
