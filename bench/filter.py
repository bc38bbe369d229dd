"""Speed and memory of `lanner filter` on VGA H.264 video, made from CamVid's test frames."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
from _bench import Bench, heading, main, row

from lanner_model.data import Dataset
from lanner_model.files import atomic_file

SIZE = (640, 480)


def write_video(path: Path, stills: Dataset, count: int) -> None:
    with atomic_file(path) as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.width, stream.height = SIZE
        for batch in stills.batches(SIZE, np.arange(count) % len(stills)):
            for image in batch:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def video(bench: Bench) -> None:
    model, kept = bench.path(f"camvid-{bench.detector('camvid').positive}"), bench.out / "filtered"
    heading("Frames", "Sent", "Per CPU second", "Peak MB")
    for count in (280, 2800):
        path = bench.out / f"data/camvid-{count}.mp4"
        if not path.exists():
            write_video(path, bench.open("camvid"), count)
        command = [sys.executable, "-m", "lanner", "filter", str(model), str(path), "-o", str(kept)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        rate = count / (usage.ru_utime + usage.ru_stime)
        if status:
            sys.exit("lanner filter failed")
        sent = json.loads((kept / "summary.json").read_text())["frames_sent"]
        row(f"{count:,}", f"{sent:,}", f"{rate:.0f}", f"{usage.ru_maxrss / 1024:.0f}")


if __name__ == "__main__":
    main(video)
