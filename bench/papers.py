"""The figures of docs/results/papers.md: python bench/papers.py SHARED_DIR OUT_DIR [PART...].

It prints the tables and writes the plots into docs/results/papers/. The trees come from
OUT_DIR/models, where bench/falcon.py leaves them. Measurements are kept in OUT_DIR/papers,
by model and prices; delete that folder after any other change.
"""

import sys
from pathlib import Path

import _papers_falcon as falcon
import _papers_sapphire as sapphire
from _papers import Places
from _papers_grid import grid
from threadpoolctl import threadpool_limits

PARTS = {
    part.__name__: part
    for part in (
        falcon.savings,
        falcon.delta,
        falcon.growing,
        falcon.networks,
        grid,
        sapphire.filtering,
        sapphire.blocks,
        sapphire.builds,
    )
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[3:] or PARTS:
            print(f"\n{name}")
            PARTS[name](Places(*map(Path, sys.argv[1:3])))
