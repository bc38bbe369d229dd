"""What every transform gives for a pixel."""

from amaranth.lib import data

from lanner_spec.sapphire import front_formats as f

#: A signed value on each axis. A size of zero may have either sign.
AXES = data.ArrayLayout(data.StructLayout({"size": f.AXIS.shape, "negative": 1}), f.AXES)
