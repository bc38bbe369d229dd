"""Trees of convolutional nodes. Only `fit` and `network` import PyTorch."""

from lanner_model.train.falcon.conv.recipe import flat_ladder, train_conv

__all__ = ["flat_ladder", "train_conv"]
