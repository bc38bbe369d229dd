"""The figures of docs/results/papers.md, and its plots, which go to docs/results/papers/."""

import _papers_falcon as falcon
import _papers_sapphire as sapphire
from _bench import main
from _papers_grid import grid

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
