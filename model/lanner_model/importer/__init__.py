"""Networks trained elsewhere, as FALCON models: ONNX files and scikit-learn perceptrons."""
