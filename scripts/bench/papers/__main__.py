"""The tables of docs/papers.md, and plots like the papers', which go to OUT_DIR/papers/."""

from bench.common import main
from bench.papers import falcon, sapphire
from bench.papers.grid import grid

if __name__ == "__main__":
    main(
        falcon.savings,
        falcon.training,
        falcon.delta,
        falcon.growing,
        falcon.networks,
        grid,
        sapphire.filtering,
        sapphire.budgets,
        sapphire.blocks,
        sapphire.builds,
    )
