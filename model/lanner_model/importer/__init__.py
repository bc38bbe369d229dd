"""Networks trained elsewhere, as FALCON models.

onnx_file, tflite_file, perceptron    read a source as a `Network`, and run it in its runtime
graph, operators, values, drafts      trace it into float layers
linear, activations, pooling, layers  make and name those layers
prune, equalise, convert, economise   simplify and quantise those
evidence, checks                      judge the scaling, the class order and the result
"""
