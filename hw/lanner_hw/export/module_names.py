"""A module goes by its block's class; where that has several modules, by its instance too."""

from collections import Counter

from lanner_hw.export.hierarchy import Block
from lanner_hw.export.identifiers import Scope, plain, snake_case

_RESERVED_ENDS = ("_ram", "_clock_gate", "_isolation", "_tb", "_vectors")
"""Users and scripts tell cells and test benches by the ends of their names."""


def module_names(blocks: list[Block], top: str) -> dict[Block, str]:
    """A name that starts with `top` for each of `blocks`, which all differ."""
    wishes = {block: _wishes(block, top) for block in blocks}
    wanted = Counter(wish for each in wishes.values() for wish in set(each))
    scope = Scope()
    return {
        block: top + scope.claim(*(w for w in each if wanted[w] == 1), each[-1]).removeprefix("top")
        for block, each in wishes.items()
    }


def _wishes(block: Block, top: str) -> list[str]:
    """Such as `top_skid`, `top_skid_out` and `top_skid_pool_out`."""
    kind = snake_case(block.source.__name__).split("_") if block.source else []
    if len(kind) > 1 and top.endswith(f"_{kind[0]}"):
        del kind[0]
    path = [plain(each.name).split("_") for each in block.lineage[1:]]
    # A library's class, or none, says too little on its own.
    is_ours = block.source is not None and block.source.__module__.startswith("lanner")
    fewest = 0 if is_ours else 1 if kind else min(2, len(path))
    names = []
    for count in range(fewest, len(path) + 1):
        words = [*kind, *(word for step in path[len(path) - count :] for word in step)]
        name = "_".join(["top", *dict.fromkeys(words)])
        names.append(f"{name}_block" if name.endswith(_RESERVED_ENDS) else name)
    return names
