"""The benchmarks, which give every figure of the manual."""
