"""The C driver, compiled strictly, and called from Python on a simulated core."""

import ctypes
import re
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_size_t, c_uint32, c_void_p

import numpy as np

from lanner.bundle.driver_files import driver_files
from lanner.bundle.render import write_files
from lanner_tb.tools import run_tool

READ = CFUNCTYPE(c_int, c_void_p, c_uint32, POINTER(c_uint32))
WRITE = CFUNCTYPE(c_int, c_void_p, c_uint32, c_uint32)


class Device(ctypes.Structure):
    _fields_ = (
        *(("read", READ), ("write", WRITE), ("context", c_void_p)),
        *(("max_polls", c_uint32), ("core", c_int), ("build", c_uint32)),
    )


class Driver:
    """Calls the driver on `host`'s core, and gives each status by its name."""

    def __init__(self, folder, host):
        self.host, self.device, self.accesses, self.failing = host, Device(), 0, None
        self.library = ctypes.CDLL(str(folder / "lanner.so"))
        header = (folder / "lanner.h").read_text()
        self.statuses = re.findall(
            r"LANNER_(\w+)", re.search(r"enum {(.*?)}", header, re.DOTALL)[1]
        )
        self.callbacks = READ(self._read), WRITE(self._write)
        assert self.call("open", *self.callbacks, None) == "OK"
        self.device.max_polls = 50

    def _fails(self):
        self.accesses += 1
        return self.accesses == self.failing

    def _read(self, context, offset, value):
        word = None if self._fails() else self.host.pins.read(offset)
        value[0] = word or 0
        return word is None

    def _write(self, context, offset, value):
        return self._fails() or not self.host.pins.write(offset, np.array([value], np.uint32))

    def call(self, name, *arguments):
        return self.statuses[
            getattr(self.library, f"lanner_{name}")(byref(self.device), *arguments)
        ]

    def load(self, words, how="load"):
        return self.call(how, *buffer(words))

    def get(self, name, kind, *arguments):
        value = kind()
        return self.call(name, *arguments, byref(value)), value.value

    def read_packet(self, capacity=256):
        packet, words = np.zeros(capacity, np.uint32), c_size_t()
        return self.call("read_packet", *buffer(packet), byref(words)), packet[: words.value]


def buffer(array):
    """A pointer and a length."""
    return c_void_p(array.ctypes.data), c_size_t(array.size)


def compile_driver(bundle):
    """Returns the folder that holds lanner.so."""
    folder = bundle / "driver"
    write_files(folder, driver_files("sapphire"))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O2"]
    sources = [path.name for path in folder.glob("*.c")]
    run_tool(
        ["cc", *strict, "-shared", "-fPIC", "-nostdlib", "-o", "lanner.so", *sources], cwd=folder
    )
    return folder
