"""The datapath of `serial` builds, which is made of as few cells as can run every layer."""

from lanner_hw.neue.serial.datapath import SerialDatapath

__all__ = ["SerialDatapath"]
