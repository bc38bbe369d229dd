"""Speed and memory of `lanner filter` on VGA H.264 video, made from CamVid's test frames.

    python bench/filter.py SHARED_DIR OUT_DIR

It uses the car detector that `bench/sapphire.py` leaves in OUT_DIR/models.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from lanner_model.data import open_data

SIZE = (640, 480)


def write_video(path: Path, data: Path, count: int) -> None:
    stills = open_data(data, "test")
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.width, stream.height = SIZE
        for batch in stills.batches(SIZE, np.arange(count) % len(stills)):
            for image in batch:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    model, kept = arguments.out / "models/camvid-car.lanner", arguments.out / "filtered"
    print("| Frames | Sent | Per CPU second | Peak MB |\n|--:|--:|--:|--:|")
    for count in (280, 2800):
        video = arguments.out / f"camvid-{count}.mp4"
        if not video.exists():
            write_video(video, arguments.shared / "data/camvid", count)
        command = [sys.executable, "-m", "lanner", "filter", model, video, "-o", kept]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        rate = count / (usage.ru_utime + usage.ru_stime)
        if status:
            sys.exit("lanner filter failed")
        sent = json.loads((kept / "summary.json").read_text())["frames_sent"]
        print(f"| {count:,} | {sent:,} | {rate:.0f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


if __name__ == "__main__":
    main()
