"""Widths and bit positions of the streams that every core has."""

CHANNEL_BITS = 8
"""One colour channel. A pixel holds red in its lowest byte, then green, then blue."""
PIXEL_BITS = 3 * CHANNEL_BITS
SIZE_BITS = 12
"""A frame's width or height."""

WORD_BITS = 32
"""A register, a word of a result packet, and a word of a memory image."""
WORD_BYTES = WORD_BITS // 8
REGISTER_ADDRESS_BITS = 12
LOAD_ADDRESS_BITS = 24

# The first word of a result packet.
LABEL_BITS = 16
NOT_FOUND = (1 << LABEL_BITS) - 1
BAD_FRAME_BIT = 16
FAULT_BIT = 17
REPEATED_BIT = 19
"""The frame had not changed, so this word is the last answer again, and the whole packet."""

# One trace event, from its lowest bit: value, index, stage.
TRACE_VALUE_BITS = 32
TRACE_INDEX_BITS = 20
TRACE_STAGE_BITS = 12
TRACE_BITS = TRACE_VALUE_BITS + TRACE_INDEX_BITS + TRACE_STAGE_BITS

# The read port to memory outside the core.
MEMORY_ADDRESS_BITS = 32
MEMORY_DATA_BITS = 64
