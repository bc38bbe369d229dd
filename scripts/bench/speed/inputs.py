"""Large inputs that no default was tuned on. Each function writes one file or folder."""

import gzip
from pathlib import Path

import av
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from sklearn.neural_network import MLPClassifier

from lanner_model.data import open_data

FASHION = Path("/usr/share/datasets/fashion-mnist")
_PAIRS = {"train": 10_000, "test": 2_000}


def _fashion(part: str) -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        file = FASHION / f"{'t10k' if part == 'test' else part}-{kind}-ubyte.gz"
        if not file.exists():
            raise SystemExit(f"{file} is missing: apt-get install dataset-fashion-mnist")
        return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def pairs(folder: Path, classes: range) -> None:
    """Class folders of 56×28 PNG files: class 37 is a garment of class 3 beside one of class 7."""
    for part, count in _PAIRS.items():
        images, labels = _fashion(part)
        kinds = [images[labels == kind] for kind in range(10)]
        each = count // 100
        for label in classes:
            left, right = divmod(label, 10)
            (folder / part / f"{label:02}").mkdir(parents=True)
            for n in range(each):  # No garment is used twice.
                pair = np.hstack([kinds[left][right * each + n], kinds[right][~(left * each + n)]])
                Image.fromarray(pair).save(folder / part / f"{label:02}" / f"{n}.png")


def video(file: Path, camvid: Path, size: tuple[int, int], frames: int) -> None:
    """CamVid's test stills in H.264, each held for five frames."""
    stills = open_data(camvid, "test").map(np.array, size, range(frames // 5))
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.width, stream.height = size
        for still in stills:
            frame = av.VideoFrame.from_ndarray(still, "rgb24").reformat(format="yuv420p")
            for _ in range(5):
                frame.pts = None
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def network(file: Path, data: Path, size: tuple[int, int] = (56, 28)) -> None:
    """In ONNX, scikit-learn's network of one hidden layer, briefly trained on grey pixels."""
    train = open_data(data, "train")
    pixels = train.load(size).mean(axis=3, dtype=np.float32).reshape(len(train), -1) / 255
    fitted = MLPClassifier((128,), random_state=0)
    for _ in range(min(60_000 // len(train), 20)):
        fitted.partial_fit(pixels, train.labels, classes=range(len(train.classes)))
    arrays = zip("uvab", (*fitted.coefs_, *fitted.intercepts_), strict=True)
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["image"], ["row"]),
            helper.make_node("Gemm", ["row", "u", "a"], ["sums"]),
            helper.make_node("Relu", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "v", "b"], ["scores"]),
        ],
        "perceptron",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, *size[::-1]])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, len(train.classes)])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays],
    )
    onnx.save(helper.make_model(graph), file)
