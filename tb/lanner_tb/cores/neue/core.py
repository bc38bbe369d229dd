"""NeuE's entry in the table of cores."""

from lanner_spec.neue.build import NeueBuild
from lanner_tb.cores.neue import coverage, draw, tests
from lanner_tb.regress.case import Core

NEUE = Core(
    build_class=NeueBuild,
    random_parameters={
        "lanes": (4, 8, 16, 32),
        "weight_kib": (48, 77, 128),
        "activation_kib": (12, 19, 32),
        "table_kib": (3, 4, 8),
        "bank_kib": (16, 32, 64),
        "input_fifo_depth": (4, 5, 16),
        "weight_fifo_depth": (2, 16, 100),
        "t_buffer_depth": (1, 3, 4),
        "feature_slots": (0, 4, 32, 32),
        "serial": (False, False, True),
        "counters": (False, True, True, True),
    },
    small_parameters={
        "lanes": 8,
        "weight_kib": 32,
        "activation_kib": 32,
        "table_kib": 4,
        "bank_kib": 16,
        "weight_fifo_depth": 64,
        "t_buffer_depth": 2,
        "feature_slots": 4,
    },
    other_datapath="tiny",
    draw=draw.random_tree,
    tiny=draw.tiny_tree,
    self_tests=draw.self_tests,
    bins=frozenset(coverage.BINS),
    reached=coverage.reached,
    counts=coverage.counts,
    random_tests=(tests.large_model, tests.every_kind_of_layer, tests.long_sums),
    directed_tests=(
        tests.long_kernels,
        tests.large_maps,
        tests.delta_register,
        tests.table_with_a_loop,
    ),
)
