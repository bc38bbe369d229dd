"""Tests of the camera input and the change gate, with the domains switching on and off."""

from dataclasses import dataclass

import numpy as np

from lanner_model import kinds
from lanner_model.golden.camera import frames_for
from lanner_model.golden.change_gate import Gate
from lanner_model.models.model import Model
from lanner_spec.camera import FORMATS, ORDERS, Camera, ChangeGate, Encoding, Source
from lanner_spec.streams import LABEL_BITS, REPEATED_BIT
from lanner_tb.camera import Lines, Raw, Timing, film, raw_beats
from lanner_tb.chance import Random
from lanner_tb.host import Host
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.steps import golden_packets, require, require_errors
from lanner_tb.transport import LAST, Words

_SLOW_PIXELS_NS = 80
"""Half a period of a PCLK that the scaler follows at any factor."""


@dataclass(frozen=True)
class Scene:
    """A small model that is loaded, and a camera that is set up for it."""

    model: Model
    camera: Camera
    raw: Raw
    buffered: bool

    def packets(self, raw: Raw) -> list[list[int]]:
        return golden_packets(self.model, frames_for(self.camera, raw, self.model.size))


def set_up(host: Host, case: AnyCase, source: Source, random: Random, name: str = "") -> Scene:
    tiny = case.tiny(4)
    model, images = tiny.model, tiny.images
    name = name or str(random.choice(list(FORMATS)))
    scaled = random.random() < 3 / 4
    crop = [int(random.integers(side, 2 * side + 8)) if scaled else side for side in model.size]
    left, top, right, bottom = (random.integers(0, 4, 4) * random.integers(0, 2, 4)).tolist()
    width = left + crop[0] + right
    width += width % 2 * (FORMATS[name].encoding is Encoding.YUV422)
    camera = Camera((width, top + crop[1] + bottom), name, (left, top, crop[0], crop[1]))

    # Any bytes are a picture in any format, and these keep the corners of the model's own frames.
    columns, rows = (
        np.arange(n) * side // n for n, side in zip(camera.size, model.size, strict=True)
    )
    raw = images[:, rows][:, :, columns, : camera.encoding.bytes]
    raw = raw ^ random.integers(0, 16, raw.shape, np.uint8)

    host.load(tiny.image)
    host.set_all(camera.registers | {"camera.control.source": source, "power.enable": 1})
    case.covered.update(
        {f"camera: {camera.encoding.name}", "camera: scaled" if scaled else "camera: unscaled"}
    )
    return Scene(model, camera, raw, max(model.size) <= case.build.buffer_side)


def require_packets(got: list[Words], wanted: list[list[int]], what: object) -> None:
    places = [wanted.index(each) if each in wanted else None for each in (p.tolist() for p in got)]
    holds = [each.tolist() for each in got] == wanted
    require(holds, f"the golden model's {len(wanted)} packets for {what}, not its {places}")


def require_dropped(host: Host, count: int, *errors: str) -> None:
    dropped = host.get("camera.dropped")
    require(dropped == count, f"{count} frames dropped, not {dropped}")
    for name in ("shape", "settings"):
        require(host.get(f"camera.error.{name}") == (name in errors), f"the errors {errors}")
        host.set(f"camera.error.{name}")
    require_errors(host)
    host.set("common.control.clear")


def camera_formats(host: Host, case: AnyCase) -> None:
    random = case.random()
    for names in ORDERS.values():
        scene = set_up(host, case, Source.STREAM, random, names[case.seed % len(names)])
        got = host.pins.exchange(raw_beats(scene.raw[:2]), 2, host.timeout)
        require_packets(got, scene.packets(scene.raw[:2]), scene.camera)
    require_dropped(host, 0)


def camera_faults(host: Host, case: AnyCase) -> None:
    """A damaged frame gets no packet at all, and the next is right."""
    scene = set_up(host, case, Source.STREAM, case.random())
    good, width = raw_beats(scene.raw[:1]), scene.camera.size[0]
    wanted = scene.packets(scene.raw[:1])
    short_line = np.delete(good, len(good) // width // 2 * width + 1)
    long_line = np.insert(good, width + 1, good[width + 1] & ~np.uint32(LAST))
    for damaged in (short_line, long_line, good[:-width]):
        got = host.pins.exchange(np.concatenate([damaged, good]), 1, host.timeout)
        require_packets(got, wanted, "the frame after a damaged one")
        require_dropped(host, 1, "shape")

    host.pins.exchange(good[:-width], 0, host.timeout)
    host.set("camera.crop.width", scene.model.size[0] - 1)
    host.pins.exchange(np.concatenate([good[-width:], good]), 0, host.timeout)
    host.set("camera.crop.width", scene.camera.window[2])
    require_packets(host.pins.exchange(good, 1, host.timeout), wanted, "the frame after a misfit")
    require_dropped(host, 2, "settings")
    case.covered.add("camera: damaged frame")


def unchanged_frames(host: Host, case: AnyCase) -> None:
    """A still scene, a slow fade, a small object and a lasting change; all frames, or half."""
    random = case.random()
    scene = set_up(host, case, Source.STREAM, random, "rgb")
    settings, skip = (
        ChangeGate(int(random.integers(3, 12)), int(random.integers(4, 8))),
        case.seed % 2,
    )
    host.set_all(settings.registers | {"camera.control.skip": skip})
    still = scene.raw[0] // 2
    spotted = still.copy()
    spotted[4:8, 4:8] = 255
    fade = [still + np.uint8(2 * n) for n in range(6)]
    raw = np.stack([*[still] * (settings.refresh + 1), *fade, *[spotted] * 2, *[scene.raw[1]] * 3])

    gate, wanted = Gate(settings, late=not scene.buffered), list[list[int]]()
    for frame, packet in zip(
        frames_for(scene.camera, raw, scene.model.size), scene.packets(raw), strict=True
    ):
        first_word = wanted[-1][0] & (1 << LABEL_BITS) - 1 if wanted else 0
        wanted.append(packet if gate.computes(frame) else [first_word | 1 << REPEATED_BIT])
    got = []
    for frame in raw:
        passed_over = raw_beats(scene.raw[2:3])[: skip and None]
        got += host.pins.exchange(
            np.concatenate([raw_beats(frame[None]), passed_over]), 1, host.timeout
        )
        host.pins.idle(int(random.integers(1, 400)))
    require_packets(got, wanted, settings)
    require(host.get("common.result.repeated") == (len(wanted[-1]) == 1), "the last answer's mark")
    require_dropped(host, 0)
    case.covered.add("camera: frame repeated")


def chosen_labels(host: Host, case: AnyCase) -> None:
    """The interrupt comes only for a chosen label, or only for a change of label."""
    host.load(case.image)
    labels = kinds.kind_of(case.model).predict(case.model, case.images)[0] % (1 << LABEL_BITS)
    page, bit = divmod(int(labels[-1]), 32)
    host.set_all({"watch.page": page, "watch.labels": 1 << bit, "power.enable": 1})
    before = 0
    for number, (image, label) in enumerate(
        zip(case.images[-4:], labels[-4:].tolist(), strict=True)
    ):
        events = {"chosen": label == labels[-1], "changed": label != before}
        enabled = list(events)[(number + case.seed) % 2]
        host.set_all({f"watch.irq_enable.{name}": name == enabled for name in events})
        host.classify(image[None])
        host.pins.idle(300)
        require(host.pins.irq == events[enabled], f"the interrupt to show {enabled}")
        for name, happened in events.items():
            require(host.get(f"watch.events.{name}") == happened, f"{name} to be {happened}")
            host.set(f"watch.events.{name}")
        before = label


def dvp_camera(host: Host, case: AnyCase) -> None:
    """A camera that the core can follow loses only its damaged frames."""
    random = case.random()
    scene = set_up(host, case, Source.DIRECT, random)
    host.classify(frames_for(scene.camera, scene.raw[:1], scene.model.size))
    blanking = 3 * host.get("common.cycles") + 2000
    half_period = _SLOW_PIXELS_NS // scene.camera.encoding.bytes + int(random.integers(0, 9))
    timing = Timing(half_period, blanking, int(random.integers(1, 6)), bool(case.seed % 2))
    _listen(host, timing)
    first, second, third = (list(frame) for frame in scene.raw[:3])
    short_line = [*third[:-2], third[-2][:-1], third[-1]]
    # A missing line shows only at the next VSYNC. With no buffer, the engine is then still busy.
    pause: list[Lines] = [] if scene.buffered else [[]]
    frames: list[Lines] = [first, second[1:], *pause, second, short_line, third]
    require_packets(film(host, frames, timing), scene.packets(scene.raw[:3]), scene.camera)
    require_dropped(host, 2 + len(pause), "shape")
    case.covered.add("camera: DVP")


def dvp_at_any_speed(host: Host, case: AnyCase) -> None:
    """Each frame is answered rightly, or counted as dropped."""
    random = case.random()
    scene = set_up(host, case, Source.DIRECT, random)
    wanted = scene.packets(scene.raw)
    for half_period in (int(random.integers(*span)) for span in ((1, 5), (5, 15), (15, 40))):
        timing = Timing(half_period, int(random.integers(0, 300)), int(random.integers(1, 6)))
        _listen(host, timing)
        got = [each.tolist() for each in film(host, list(scene.raw), timing)]
        remaining = iter(wanted)
        require(
            all(packet in remaining for packet in got), f"right answers in order, with {timing}"
        )
        host.set("camera.error.shape")  # A frame that is met halfway looks short.
        host.set("camera.control.source", Source.DIRECT)  # This drops one that is still awaited.
        require_dropped(host, len(wanted) - len(got))
        case.covered.update(["camera: core behind"] * (len(got) < len(wanted)))


def _listen(host: Host, timing: Timing) -> None:
    host.set("camera.control.vsync_low", timing.vsync_low)
    film(host, [], timing)
    host.set_all({"camera.control.source": Source.DVP, "common.control.clear": 1})


TESTS = (camera_formats, camera_faults, unchanged_frames, chosen_labels)
DVP_TESTS = (dvp_camera, dvp_at_any_speed)
"""The camera's own clock needs cocotb."""
BINS = frozenset(
    f"camera: {name}"
    for name in (
        *(each.name for each in Encoding),
        *("scaled", "unscaled", "damaged frame", "frame repeated", "DVP", "core behind"),
    )
)
