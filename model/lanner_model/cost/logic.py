"""What the logic spends on each event, in pJ, in the Nangate 45 nm library. All are estimates.

The keys are those of the cost models' event counts.
"""

NEUE_PJ = {
    "cycles": 2.0,  # the clock and control, busy or not
    "lane_inputs": 0.9,  # one lane and one non-zero input
    "inputs": 3.0,  # a non-zero input on its way to the lanes
    "words": 3.0,  # eight inputs through the address generator, input FIFO and zero checker
    "weight_reads": 2.0,  # a word of the weight memory, through its bank multiplexer
    "sums": 7.0,  # a sum through the activation unit
    "pixels": 2.0,  # a pixel from the bus to its buffer
}
FEATURE_PJ = {
    "feature_cycles": 0.5,
    "feature_reads": 1.5,
    "feature_windows": 9.0,  # with the line buffer's read and write
    "feature_additions": 0.2,
    "feature_outputs": 2.5,
}
NEUE_LEAKAGE_MW = 1.3
"""Of the logic, the feature unit included."""

SAPPHIRE_PJ = {
    "cycles": 7.0,  # the clock and control, busy or not
    "pixels": 3.0,
    "scaled_pixels": 75.0,  # through the line buffers, interest-point detection and the T-block
    "g_macs": 0.9,
    "t1_pixels": 14.0,  # what the T1 transforms add
    "pool_macs": 1.6,
    "n_elements": 12.0,  # an element through one pass of the N-block
    "deviations": 3.0,  # z and z² in one Fisher lane
    "posteriors": 8.0,
    "sum_terms": 4.5,  # a term added to a Fisher sum
    "fisher_elements": 30.0,  # an element through power and L2 normalisation
    "svm_macs": 1.6,
}
SAPPHIRE_LEAKAGE_MW = 2.2
"""Of the logic."""
