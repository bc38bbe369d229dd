"""Hosts with no video DMA: counted frames, pixels through a register, and polled results."""

import numpy as np

from lanner_spec.camera import Source
from lanner_spec.errors import CheckError
from lanner_spec.streams import BAD_FRAME_BIT
from lanner_tb.camera import raw_beats
from lanner_tb.host import Host
from lanner_tb.regress import camera
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.power import ASLEEP
from lanner_tb.regress.steps import golden_packets, require, require_errors
from lanner_tb.transport import FIRST, LAST, Words, beats_of

_FRAMES = 3
_POLL_CYCLES = 100


def _load_tiny(host: Host, case: AnyCase) -> tuple[Words, list[list[int]]]:
    """Returns the bare pixels of some frames, a frame to a row, and their packets."""
    tiny = case.tiny(_FRAMES)
    host.load(tiny.image)
    pixels = _bare(beats_of(tiny.images)).reshape(_FRAMES, -1)
    return pixels, golden_packets(tiny.model, tiny.images)


def _bare(beats: Words) -> Words:
    return beats & np.uint32(FIRST - 1)


def _as_transfer(pixels: Words) -> Words:
    """As a plain DMA sends them: no TUSER, and TLAST only at the end."""
    beats = pixels.flatten()
    beats[-1] |= LAST
    return beats


def _write_pixels(host: Host, pixels: Words) -> bool:
    return host.pins.write(host.fields["common.pixel"].address, pixels)


def _await_word(host: Host) -> None:
    for _ in range(host.timeout // _POLL_CYCLES):
        if host.get("common.status.waiting"):
            return
        host.pins.idle(_POLL_CYCLES)
    raise CheckError("no result came to the packet register")


def _poll_packet(host: Host, most_words: int) -> Words:
    words = []
    for _ in range(most_words):
        _await_word(host)
        last = host.get("common.status.last")
        words.append(host.get("common.packet"))
        host.set("common.control.advance")
        if last:
            return np.array(words, np.uint32)
    raise CheckError(f"a polled packet had not ended after {most_words} words")


def counted_frames(host: Host, case: AnyCase) -> None:
    """Transfers need not end with frames, and TUSER and TLAST mean nothing."""
    host.set("common.streams.counted")
    pixels, wanted = _load_tiny(host, case)
    random, beats = case.random(), pixels.ravel()
    noisy = beats | random.choice(np.array([0, FIRST, LAST], np.uint32), len(beats))
    split = int(random.integers(1, pixels.shape[1]))
    host.pins.exchange(_as_transfer(noisy[:split]), 0, host.timeout)
    got = host.pins.exchange(_as_transfer(noisy[split:]), _FRAMES, host.timeout)
    camera.require_packets(got, wanted, "counted frames")
    require_errors(host)

    host.pins.exchange(_as_transfer(beats[:split]), 0, host.timeout)
    host.pins.idle(_POLL_CYCLES)
    host.set("common.control.cut")
    cut, *got = host.pins.exchange(_as_transfer(pixels[0]), 2, host.timeout)
    require(cut[0] >> BAD_FRAME_BIT & 1, "the cut frame's result to be marked bad")
    camera.require_packets(got, wanted[:1], "the frame after a cut")
    require_errors(host, "frame_short")

    host.pins.exchange(_as_transfer(beats[:split]), 0, host.timeout)
    host.set("common.streams.counted", 0)
    host.set("common.streams.counted")
    _, *got = host.pins.exchange(_as_transfer(pixels[1]), 2, host.timeout)
    camera.require_packets(got, wanted[1:2], "the frame after counting was switched off and on")

    host.pins.exchange(_as_transfer(beats[:split]), 0, host.timeout)
    host.set("common.control.abort")
    host.pins.idle(_POLL_CYCLES)
    host.take_errors()  # The frame's last pixels may still have been in the input register.
    _load_tiny(host, case)
    got = host.pins.exchange(_as_transfer(pixels[2]), 1, host.timeout)
    camera.require_packets(got, wanted[2:], "the frame after an abort")


def registers_alone(host: Host, case: AnyCase) -> None:
    """Pixels and whole packets go through registers, and the interrupt says when one waits."""
    host.set_all({"common.streams.counted": 1, "common.streams.polled": 1})
    pixels, wanted = _load_tiny(host, case)
    host.set("common.irq_enable.done")
    for frame, packet in zip(pixels, wanted, strict=True):
        require(_write_pixels(host, frame), "every pixel to be taken")
        _await_word(host)
        host.pins.idle(4)
        require(host.pins.irq, "the interrupt while a packet waits")
        camera.require_packets([_poll_packet(host, len(packet))], [packet], "a written frame")
        host.pins.idle(4)
        require(not host.pins.irq, "no interrupt once the packet is read")
    require(host.get("common.frames") == _FRAMES, "polled packets to be counted")
    require_errors(host)


def pixel_writes_never_hang(host: Host, case: AnyCase) -> None:
    """A pixel that only the host could make room for is refused, and may be written again."""
    one = np.zeros(1, np.uint32)
    host.set_all({"common.streams.counted": 1, "common.streams.polled": 1})
    require(not _write_pixels(host, one), "a pixel to be refused with no model")
    require_errors(host, "bus")
    pixels, wanted = _load_tiny(host, case)
    host.set("common.streams.counted", 0)
    require(not _write_pixels(host, one), "a pixel to be refused unless frames are counted")
    host.set_all({"common.streams.counted": 1, "common.hold": 1})

    got: list[Words] = []
    frames, most_words = np.arange(_FRAMES * 2) % _FRAMES, max(map(len, wanted))
    for pixel in pixels[frames].reshape(-1, 1):
        while not _write_pixels(host, pixel):
            if host.get("common.hold"):
                host.set("common.hold", 0)
                require(not host.get("common.hold"), "`hold` to clear")
            else:
                require(len(got) < len(frames), "no more packets than frames")
                got.append(_poll_packet(host, most_words))
    require(not host.get("common.hold"), "a pixel to be refused during `hold`")
    got += [_poll_packet(host, most_words) for _ in frames[len(got) :]]
    camera.require_packets(got, [wanted[frame] for frame in frames], "frames written unread")
    require_errors(host, "bus")


def counted_camera(host: Host, case: AnyCase) -> None:
    """The camera input counts frames of the sensor's size, and a pause keeps the count."""
    scene = camera.set_up(host, case, Source.STREAM, case.random())
    host.set_all({"common.streams.counted": 1, "camera.control.skip": 1})
    for frame in scene.raw:
        for part in np.array_split(_bare(raw_beats(frame[None])), 2):
            host.pins.exchange(_as_transfer(part), 0, host.timeout)
            host.pins.idle(ASLEEP)
        if host.get("common.status.busy"):
            got = host.pins.exchange(np.empty(0, np.uint32), 1, host.timeout)
            camera.require_packets(got, scene.packets(frame[None]), scene.camera)
    require(host.get("common.frames") == len(scene.raw) // 2, "every other frame to be answered")
    camera.require_dropped(host, 0)


TESTS = (counted_frames, registers_alone, pixel_writes_never_hang)
CAMERA_TESTS = (counted_camera,)
