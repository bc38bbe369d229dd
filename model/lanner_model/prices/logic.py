"""What the logic spends on each event, in pJ, in the Nangate 45 nm library. All are estimates.

The keys are those of the cost models' event counts. bench.synthesis fits the values to
gate-level runs of the `default` builds.
"""

NEUE_PJ = {
    "cycles": 2.3,  # the clock and control, busy or not
    "lane_inputs": 0.743,  # one lane and one non-zero input
    "wide_lane_inputs": 0.308,  # what that costs more if the weights are not narrow
    "inputs": 2.06,  # a non-zero input on its way to the lanes
    "words": 4.44,  # eight inputs through the address generator, input FIFO and zero checker
    "weight_reads": 0.061,  # a word of the weight memory, through its bank multiplexer
    "sums": 5.97,  # a sum through the activation unit
    "pixels": 1.29,  # a pixel from the bus to its buffer
}
FEATURE_PJ = {
    "feature_cycles": 1.67,
    "feature_reads": 0.533,
    "feature_windows": 9.0,  # with the line buffer's read and write
    "feature_additions": 0.518,
    "feature_outputs": 3.0,
}
NEUE_IDLE_PJ = 1.4
"""A cycle of the clock between frames."""
NEUE_UNGATED_PJ = 4.0
"""What any cycle costs more if only synthesis gates clocks, and no block's clock stops."""
NEUE_LEAKAGE_MW_PER_UM2 = 2.05e-5

SAPPHIRE_PJ = {
    "cycles": 1.64,  # the clock and control, busy or not
    "pixels": 3.15,
    "scaled_pixels": 30.5,  # through the line buffers, interest-point detection and the T-block
    "g_macs": 1.2,
    "t1_pixels": 8.12,  # what the T1 transforms add
    "pool_macs": 1.78,
    "n_elements": 10.3,  # an element through one pass of the N-block
    "deviations": 2.07,  # z and z² in one Fisher lane
    "posteriors": 5.37,
    "sum_terms": 4.52,  # a term added to a Fisher sum
    "fisher_elements": 8.24,  # an element through power and L2 normalisation
    "svm_macs": 2.52,
}
SAPPHIRE_LEAKAGE_MW = 2.08
"""Of the logic."""
