"""A video's frames come at the times, and with the look, that a player gives them."""

from fractions import Fraction

import av
import numpy as np
import pytest

from lanner_model.data.clock import MAX_REORDER, timed
from lanner_model.data.video import Recording
from lanner_spec.errors import InputError

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:24, :32], PICTURE[:24, 32:], PICTURE[24:, :32] = (
    (200, 30, 30),
    (30, 200, 30),
    (30, 30, 200),
)


def write(path, stamps=range(20), codec="libx264", turn=None, convert=None, **settings):
    """At 10 frames/s. `settings` are the encoder's."""
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "cafe"
        stream = container.add_stream(codec, 10)
        for name, value in {"width": 64, "height": 48, "pix_fmt": "yuv420p", **settings}.items():
            setattr(stream.codec_context, name, value)
        if turn:
            stream.set_display_rotation(*turn)
        for stamp in stamps:
            frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24")
            frame = frame.reformat(format="yuv420p", **(convert or {}))
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def last_frame(path, size=(64, 48)):
    return list(Recording(path))[-1].pixels(size).astype(int)


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv", "a.ts", "a.h264", "a.flv"])
def test_times_are_in_order_with_b_frames(tmp_path, name):
    times = [frame.time for frame in Recording(write(tmp_path / name, range(40)))]
    assert times == pytest.approx(np.arange(40) / 10)


def test_a_variable_rate_is_kept(tmp_path):
    stamps = [0, 1, 2, 10, 11, 30]
    times = [frame.time for frame in Recording(write(tmp_path / "a.mp4", stamps))]
    assert times == pytest.approx(np.array(stamps) / 10)


@pytest.mark.parametrize("reorder", [0, MAX_REORDER])
@pytest.mark.parametrize("length", [3, 40])
def test_joined_recordings_run_on(reorder, length):
    stamps = [5 + number / 10 for number in range(length)] * 3
    times, frames = zip(*timed(zip(stamps, range(999), strict=False), 10, reorder), strict=True)
    assert frames == tuple(range(3 * length))
    assert times == pytest.approx(np.arange(3 * length) / 10)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_display_matrix(tmp_path, quarters, mirrored):
    shown = np.rot90(PICTURE, quarters)[:, :: -1 if mirrored else 1]
    path = write(tmp_path / "a.mp4", range(2), turn=(90 * quarters, mirrored))
    assert np.abs(last_frame(path, shown.shape[1::-1]) - shown).mean() < 6


def test_wide_pixels_are_made_square(tmp_path):
    path = write(tmp_path / "a.mp4", range(1), sample_aspect_ratio=Fraction(2), turn=(90,))
    (frame,) = Recording(path)
    with av.open(str(frame.save(tmp_path))) as saved:
        picture = next(saved.decode(video=0))
    assert (picture.width, picture.height) == (48, 128)


@pytest.mark.parametrize(
    "options",
    [
        {"convert": {"dst_colorspace": "itu709"}, "colorspace": 1},
        {"convert": {"dst_color_range": "JPEG"}, "color_range": 2},
    ],
    ids=["BT.709", "full range"],
)
def test_colours_follow_their_tags(tmp_path, options):
    got = last_frame(write(tmp_path / "a.mp4", range(1), **options))
    assert np.abs(got - PICTURE)[12, [16, 48]].max() <= 4


def test_hdr_is_tone_mapped(tmp_path):
    as_stored = last_frame(write(tmp_path / "a.mp4", range(2)))
    hlg = last_frame(write(tmp_path / "b.mp4", range(2), color_trc=18, color_primaries=9))
    assert hlg[12, 16, 0] > as_stored[12, 16, 0] + 30  # 200 of 255 is above HLG's white.


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"colorspace": 8}, "colour matrix 8"), ({"turn": (30,)}, "or at a right angle")],
)
def test_what_cannot_be_shown_names_the_video(tmp_path, options, cause):
    with pytest.raises(InputError, match=rf"a\.mp4: .*{cause}"):
        last_frame(write(tmp_path / "a.mp4", range(1), **options))


def test_a_title_in_another_encoding(tmp_path):
    path = write(tmp_path / "a.mp4", range(2))
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert len(list(Recording(path))) == 2
