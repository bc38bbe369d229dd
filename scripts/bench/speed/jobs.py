"""The commands that are timed. A `{name}` in one stands for one of `bench.speed.files.Files`."""

from typing import NamedTuple


class Job(NamedTuple):
    function: str
    """The function of the Python API that the command calls, if any."""
    command: str
    """The arguments of `lanner`, or else a call of `make`."""
    uncached: bool = False
    """Start with an empty cache."""

    @property
    def simulates(self) -> bool:
        """Its first run may have to compile a simulator."""
        return self.function in ("demo", "verify", "report") or self.command.startswith("make")

    def sized(self, tenfold: bool) -> "Job":
        """A word `usual|tenfold` has a form for each size of input."""
        words = (word.split("|")[-tenfold] for word in self.command.split())
        return self._replace(command=" ".join(words))


SHIPPED = [
    Job("", "--help"),
    Job("inspect", "inspect cifar10-lean"),
    Job("predict", "predict cifar10-lean {photo.jpg}"),
    Job("compile_model", "compile cifar10-lean -o out"),
    Job("generate", "generate neue -o out", uncached=True),
    Job("generate", "generate system --build always_on -o out", uncached=True),
    Job("verify", "verify cifar10-lean {cifar10} --limit 1"),
    Job("evaluate", "evaluate cifar10-lean {cifar10}"),
    Job("import_network", "import {resnet8_int8.tflite} --calibrate {cifar10} -o out"),
    Job("demo", "demo"),
]

_IMAGES, _TREES = "{pairs10}|{pairs}", "{pairs10.lanner}|{pairs.lanner}"
_VIDEOS, _FULL_HD = "{vga-100.mp4}|{vga-1000.mp4}", "{1080p-30.mp4}|{1080p-300.mp4}"
_OBJECTS = "--positive 00 --positive 04 --positive 07"
TENFOLD = {
    ("Train a dense tree", "1,000 images in 10 classes"): Job(
        "train_falcon", f"train falcon {_IMAGES} -o {{=pairs10.lanner}}|{{=pairs.lanner}}"
    ),
    ("Train a `conv` tree for two epochs", "The same"): Job(
        "train_falcon", f"train falcon {_IMAGES} --recipe conv --epochs 2 -o out", uncached=True
    ),
    ("Train a tree as a filter, likewise", "The same"): Job(
        "train_falcon", f"train falcon {_IMAGES} --positive 07 --epochs 2 -o out", uncached=True
    ),
    ("Train a detector of three objects", "The same, as VGA frames"): Job(
        "train_sapphire", f"train sapphire {_IMAGES} {_OBJECTS} -o out"
    ),
    ("Import an ONNX perceptron", "The same, and 128 hidden units"): Job(
        "import_network", f"import {{pairs10.onnx}}|{{pairs.onnx}} --calibrate {_IMAGES} -o out"
    ),
    ("`merge --data`", "2 trees of 5 classes; then 10 of 10"): Job(
        "merge.merge_models", f"merge {{fives.lanner}}|{{tens.lanner}} --data {_IMAGES} -o out"
    ),
    ("`predict`", "200 files"): Job("predict", f"predict {_TREES} {{pairs10.png}}|{{pairs.png}}"),
    ("`evaluate --camera`", "200 images in 10 classes"): Job(
        "evaluate", f"evaluate {_TREES} {_IMAGES} --camera 320x240 --fps 30"
    ),
    ("`report`", "The same"): Job("report", f"report {_TREES} {_IMAGES} -o out.html"),
    ("`explore --confirm 0`", "The same"): Job(
        "explore", f"explore {_TREES} {_IMAGES} --confirm 0 -o out"
    ),
    ("`filter --skip-unchanged`, visual wake words", "100 VGA frames"): Job(
        "filter_video", f"filter {{vww.lanner}} {_VIDEOS} --skip-unchanged -o out"
    ),
    ("`filter`, a detector of five objects", "30 frames of 1080p"): Job(
        "filter_video", f"filter {{camvid.lanner}} {_FULL_HD} -o out"
    ),
    ("`report` of a video, the same detector", "100 VGA frames"): Job(
        "report", f"report {{camvid.lanner}} {_VIDEOS} -o out.html"
    ),
    ("`verify`, the same detector", "3 VGA frames"): Job(
        "verify", "verify {camvid.lanner} {camvid} --limit 3|30"
    ),
    ("`verify`, visual wake words", "3 images"): Job(
        "verify", "verify {vww.lanner} {people} --limit 3|30"
    ),
    ("`verify cifar10-lean`", "20 images"): Job(
        "verify", "verify cifar10-lean {cifar10} --limit 20|200"
    ),
    ("The same, `--backend cocotb`", "The same"): Job(
        "verify", "verify cifar10-lean {cifar10} --limit 20|200 --backend cocotb"
    ),
    ("The same, in the bundle's `tb_cocotb`", "2 images"): Job(
        "", "make -C {2.tb_cocotb}|{20.tb_cocotb} SIM=verilator"
    ),
}
"""Each job, by its title and its usual input."""
