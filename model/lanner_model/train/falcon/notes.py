"""What a trained tree's notes say of its validation."""

from lanner_model.evaluate.recall import Labels, balanced_accuracy, recalls


def validation_notes(answers: Labels, truth: Labels, classes: int) -> dict[str, object]:
    """The balanced accuracy, and each class's recall in the order of the tree's classes."""
    return {
        "validation_accuracy": balanced_accuracy(answers, truth),
        "validation_recalls": recalls(answers, truth, classes),
    }
