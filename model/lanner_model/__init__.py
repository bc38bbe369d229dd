"""Data, model files, float references, golden models, training, compilers and costs."""
