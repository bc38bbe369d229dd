"""SAPPHIRE's entry in the table of cores."""

from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.cores.sapphire import coverage, draw, tests
from lanner_tb.regress.case import Core

SAPPHIRE = Core(
    build_class=SapphireBuild,
    random_parameters={
        "max_line": (160, 256, 328),
        "g_rows": (1, 2, 3, 5),
        "g_lanes": (1, 2, 8),
        "g_columns": (5, 6, 8),
        "t3": (False, True),
        "t4": (False, True),
        "colour": (True, True, False),
        "s_lanes": (1, 2, 4, 8),
        "point_fifo": (128, 256),
        "deep_pipelines": (False, True),
        "fisher_lanes": (1, 2, 4, 8),
        "svm_lanes": (1, 2, 4, 8),
        "queue_bytes": (1024, 2048),
        "embedding_bytes": (2048, 4096, 0),
        "linear_bytes": (4096, 32768),
        "rbf": (False, True),
    },
    small_parameters={
        "max_line": 4096,
        "g_lanes": 2,
        "t3": True,
        "t4": True,
        "s_lanes": 2,
        "point_fifo": 512,  # With fewer, no model could reach the ends of the line buffers.
        "ring_cells": 8192,
        "pooling_entries": 512,
        "fisher_lanes": 2,
        "svm_lanes": 2,
        "max_dimensions": 256,
        "max_components": 8,
        "max_terms": 1024,
        "queue_bytes": 1024,
        "linear_bytes": 8192,
        "rbf": True,
    },
    draw=draw.random_detector,
    tiny=draw.tiny_detector,
    self_tests=draw.self_tests,
    bins=frozenset(coverage.BINS),
    reached=coverage.reached,
    counts=coverage.counts,
    timed_counters=("sapphire.svm_busy", "sapphire.stalled"),
    random_tests=(tests.edge_detectors, tests.large_model, tests.odd_detectors),
    directed_tests=(
        tests.threshold_registers,
        tests.absent_unit,
        tests.long_record,
        tests.memory_error,
        tests.memory_slow_and_moved,
        tests.abort_while_reading,
        tests.widest_frames,
        tests.full_queues,
        tests.largest_sums,
    ),
)
