"""A fitted scikit-learn `MLPClassifier` as a network."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from lanner_model.importer.activations import activate, tanh
from lanner_model.importer.linear import dense
from lanner_model.importer.network import Network
from lanner_model.importer.values import Unsupported, Value
from lanner_spec.neue.formats import Activation

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda x: x,
    "logistic": lambda x: activate(x, Activation.SIGMOID),
    "relu": lambda x: activate(x, Activation.RELU),
    "tanh": tanh,
}


def read_perceptron(classifier: "MLPClassifier") -> Network:
    """It must have been fitted on `images.reshape(len(images), -1)`, RGB or grey."""
    from sklearn.neural_network import MLPClassifier

    if not isinstance(classifier, MLPClassifier):
        raise Unsupported("is neither the path of an ONNX or TFLite file nor an MLPClassifier")
    if not hasattr(classifier, "coefs_"):
        raise Unsupported("is not fitted")
    if classifier.out_activation_ != "softmax" and classifier.n_outputs_ > 1:
        raise Unsupported("is multi-label; a FALCON model answers with one class")

    def trace(x: Value) -> Value:
        *hidden, last = zip(classifier.coefs_, classifier.intercepts_, strict=True)
        for weights, bias in hidden:
            x = _ACTIVATIONS[classifier.activation](dense(x, weights, bias))
        return dense(x, *last)

    return Network(
        input_shape=(len(classifier.coefs_[0]),),
        trace=trace,
        run=classifier.predict_proba,
        runtime="scikit-learn",
        labels=tuple(classifier.classes_.tolist()),
    )
