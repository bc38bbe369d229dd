"""The commands' time and memory, on usual inputs and on ten times as much."""

import zlib

from bench.common import Bench, heading, main, row
from bench.speed.files import Files
from bench.speed.jobs import SHIPPED, TENFOLD, Job
from bench.speed.meter import Reading, measure, measure_lanner

_COLUMNS = "CPU, s", "From Python, s", "Peak, MB"


def _reading(bench: Bench, job: Job, warm_up: bool) -> Reading:
    """With `warm_up`, an unmeasured run comes first. The reading is kept, so a part resumes."""

    def run() -> Reading:
        arguments: list[object] = []
        for word in job.command.split():
            arguments += Files(bench)[word[1:-1]] if word.startswith("{") else [word]
        for _ in range(1 + warm_up):
            if arguments[0] == "make":
                reading = measure(arguments)
            else:
                reading = measure_lanner(job.function, arguments, job.uncached)
        return reading

    return Reading(*bench.kept(f"speed-{zlib.crc32(repr(job).encode()):08x}", run))


def _cells(job: Job, *readings: Reading) -> list[str]:
    def seconds(each: float) -> str:
        return f"{each:.{2 if each < 1 else 1 if each < 10 else 0}f}"

    return [
        " → ".join(seconds(each.cpu) for each in readings),
        " → ".join(seconds(each.function_cpu) for each in readings) if job.function else "",
        " → ".join(f"{each.peak_mb:,.0f}" for each in readings),
    ]


def shipped(bench: Bench) -> None:
    heading("Command", *_COLUMNS)
    for job in SHIPPED:
        command = job.command.replace("{", "").replace("}", "").partition(" -o ")[0]
        title = f"`{command}`" + ", uncached" * job.uncached
        row(title, *_cells(job, _reading(bench, job, job.simulates)))


def tenfold(bench: Bench) -> None:
    heading("Job", "Usual input", *_COLUMNS)
    for titles, job in TENFOLD.items():
        usual = _reading(bench, job.sized(tenfold=False), job.simulates)
        row(*titles, *_cells(job, usual, _reading(bench, job.sized(tenfold=True), False)))


if __name__ == "__main__":
    main(shipped, tenfold)
