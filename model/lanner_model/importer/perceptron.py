"""A fitted scikit-learn `MLPClassifier`, seen as a graph."""

from collections.abc import Callable
from typing import Any

from lanner_model.importer import values
from lanner_model.importer.values import Unsupported, Value
from lanner_spec.neue.formats import Activation

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda x: x,
    "logistic": lambda x: values.activate(x, Activation.SIGMOID),
    "relu": lambda x: values.activate(x, Activation.RELU),
    "tanh": values.tanh,
}


class Perceptron:
    """It must have been fitted on `images.reshape(len(images), -1)`, RGB or grey."""

    def __init__(self, classifier: Any) -> None:
        from sklearn.neural_network import MLPClassifier

        if not isinstance(classifier, MLPClassifier):
            raise Unsupported("is neither the path of an ONNX file nor an MLPClassifier")
        if not hasattr(classifier, "coefs_"):
            raise Unsupported("is not fitted")
        if classifier.out_activation_ != "softmax" and classifier.n_outputs_ > 1:
            raise Unsupported("is multi-label; a FALCON model answers with one class")
        self._classifier = classifier
        self.input_shape: tuple[int | None, ...] = (len(classifier.coefs_[0]),)
        self.labels: list[Any] = classifier.classes_.tolist()

    def trace(self, x: Value) -> Value:
        *hidden, last = zip(self._classifier.coefs_, self._classifier.intercepts_, strict=True)
        for weights, bias in hidden:
            x = _ACTIVATIONS[self._classifier.activation](values.dense(x, weights, bias))
        return values.dense(x, *last)
