"""What the logic spends on each event, in pJ, in the Nangate 45 nm library. All are estimates.

The keys are those of the cost models' event counts. bench.synthesis fits the values to
gate-level runs of the `default` builds.
"""

NEUE_PJ = {
    "cycles": 1.562,  # the clock and control, busy or not
    "lane_inputs": 0.457,  # one lane and one input that is multiplied
    "paired_lane_inputs": 0.075,  # what a lane costs more with a second output
    "product_bits": 0.067,  # what a MAC costs more for each input bit and each one in its weight
    "inputs": 2.749,  # an input's weights on their way to the lanes
    "wide_lane_inputs": 0.101,  # what a lane's weight costs more there if it is not narrow
    "picks": 1.48,  # a non-zero input through the zero checker
    "words": 3.234,  # a word of inputs through the input FIFO
    "taps": 5.387,  # a word of a channelwise layer, on its way to the lanes
    "addresses": 2.076,  # a word of either kind through the address generator
    "activation_accesses": 2.253,  # the activation memory's port and bank multiplexer
    "sums": 7.972,  # a sum through the activation unit
    "pixels": 3.258,  # a pixel from the bus to its buffer
}
FEATURE_PJ = {
    "feature_cycles": 2.143,
    "feature_reads": 0.863,
    "feature_windows": 12.889,  # with the line buffer's read and write
    "feature_additions": 0.736,
    "feature_outputs": 3.081,
}
NEUE_IDLE_PJ = 0.056
"""A cycle of the clock between frames."""
NEUE_UNGATED_PJ = 4.0
"""What any cycle costs more if no block's clock stops. It is a guess, and not fitted."""
NEUE_LEAKAGE_MW_PER_UM2 = 2.068e-5

SAPPHIRE_PJ = {
    "cycles": 1.43,  # the clock and control, while a frame is in flight
    "pixels": 3.19,
    "scaled_pixels": 33.9,  # through the line buffers, interest-point detection and the cell sums
    "g_macs": 3.38,
    "t1_pixels": 8.25,  # a scaled pixel through the T-block, as T1
    "t2_pixels": 4.28,  # and as T2
    "t3_pixels": 24.0,  # T3 and T4 are from runs of the front end alone
    "t4_pixels": 12.0,
    "pool_macs": 4.16,
    "n_elements": 16.5,  # an element through one pass of the N-block
    "roots": 8.26,  # a pooled value's square root
    "e_macs": 5.12,
    "deviations": 3.76,  # z and z² in one Fisher lane
    "posteriors": 20.9,
    "sum_terms": 4.28,  # a term added to a Fisher sum
    "fisher_elements": 50.8,  # an element through power and L2 normalisation
    "svm_macs": 3.88,
}
SAPPHIRE_IDLE_PJ = 0.056
"""A cycle of the clock between frames: it reaches only the outermost gates."""
SAPPHIRE_LEAKAGE_MW_PER_UM2 = 2.121e-5
