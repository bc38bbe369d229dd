"""NeuE's own tests: its largest trees, every kind of layer, its settings, and a damaged table."""

from dataclasses import replace

import numpy as np

from lanner_model.compiler.neue.plan import make_plan
from lanner_spec.neue import layout
from lanner_spec.neue.formats import Divergence
from lanner_spec.streams import FAULT_BIT
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.draw import TreeCase, block_tree, long_kernel_tree
from lanner_tb.cores.neue.large_maps import large_residuals, many_partial_sums
from lanner_tb.cores.neue.large_trees import large_tree
from lanner_tb.cores.neue.long_sums import long_sum_tree
from lanner_tb.host import Host
from lanner_tb.regress.steps import (
    check_whole,
    require,
    require_errors,
    require_exact,
    require_next_frame,
)


def large_model(host: Host, case: TreeCase) -> None:
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, large_tree)))


def every_kind_of_layer(host: Host, case: TreeCase) -> None:
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, block_tree)))


def long_sums(host: Host, case: TreeCase) -> None:
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, long_sum_tree)))


def long_kernels(host: Host, case: TreeCase) -> None:
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, long_kernel_tree)))


def large_maps(host: Host, case: TreeCase) -> None:
    for draw in (large_residuals, many_partial_sums):
        case.covered.update(check_whole(host, case.core.case(case.build, case.seed, draw)))


def delta_register(host: Host, case: TreeCase) -> None:
    host.load(case.image)
    for divergence in Divergence:
        delta = int(case.random().integers(2 * case.model.delta + 300))
        host.set("neue.delta", delta)
        host.set("neue.divergence", divergence)
        require_exact(
            host, replace(case.model, delta=delta, divergence=divergence), case.images[:8]
        )


def table_with_a_loop(host: Host, case: TreeCase) -> None:
    """Every route of a one-node tree is made to lead back to that node."""
    images = trees.random_images(case.seed, 3, (4, 3))
    good = replace(case, model=trees.dense_model(case.seed, images, (5, 3)), images=images)
    build = case.build
    first = make_plan(good.model, build).program_words(0)
    table = good.image.segments[layout.TABLE_AT].copy()
    loop = layout.route(build).pack(label=0, sure=0, has_label=0, has_child=1, child=0)
    table.view(np.uint64)[first : first + len(good.model.routes(0))] = loop
    host.load(replace(good.image, segments={**good.image.segments, layout.TABLE_AT: table}))
    faults = [packet[0] >> FAULT_BIT & 1 for packet in host.classify(good.images)]
    require(all(faults), "a fault for every frame")
    require_errors(host, "model")
    host.load(case.image)
    require_next_frame(host, case)
