"""The smallest builds that run the bundles' self-test models."""

from lanner_spec.config import BuildChoice

_NEUE = {
    "lanes": 4,
    "weight_kib": 8,
    "activation_kib": 2,
    "table_kib": 4,
    "weight_fifo_depth": 4,
    "t_buffer_depth": 2,
    "feature_slots": 4,
}
_SAPPHIRE = {
    "max_line": 64,
    "g_rows": 1,
    "g_columns": 3,
    "s_lanes": 1,
    "fisher_lanes": 1,
    "svm_lanes": 1,
    "max_dimensions": 32,
    "max_components": 2,
}
SMALL = {
    "neue": BuildChoice(settings=_NEUE),
    "sapphire": BuildChoice(settings=_SAPPHIRE),
    "system": BuildChoice(settings={"neue": _NEUE, "sapphire": _SAPPHIRE}),
}
