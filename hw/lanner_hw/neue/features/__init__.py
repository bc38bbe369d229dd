"""NeuE's feature unit: pooled pixels, colour components and Gabor texture."""

from lanner_hw.neue.features.unit import FeatureUnit

__all__ = ["FeatureUnit"]
