"""The registers of a fixed-latency pipeline."""

from amaranth import Cat, Const, Module, Signal, Value

from lanner_hw.lib.idioms import follower


class Pipeline:
    """Named values that move one stage each cycle, beside a valid bit, with no back-pressure.

    `stage` adds a row of registers. `pipeline[name]` is a value as the last row has it; one from
    an earlier row is delayed to match. A register is clocked only when its input is valid, so it
    holds its last value, and an idle pipeline does not toggle.
    """

    PERIOD = 1
    """If values come at least so many cycles apart, and the first row's hold that long, only every
    so many rows need a register to delay one."""

    def __init__(self, m: Module, name: str, valid: Value, /, **values: Value) -> None:
        # A module of its own keeps the registers out of whatever `If` the caller is in.
        m.submodules[name] = self._m = Module()
        self._valid = [valid]
        # Each value, with the last row for which it holds.
        self._values = {key: (self.PERIOD - 1, value) for key, value in values.items()}

    @property
    def valid(self) -> Value:
        return self._valid[-1]

    @property
    def busy(self) -> Value:
        """Whether any row holds a valid value."""
        return Cat(*self._valid[1:]).any() if len(self._valid) > 1 else Const(0)

    def stage(self, **values: Value) -> None:
        row = len(self._valid)
        for key, value in values.items():
            self._keep(key, row, self._register(key, row, value))
        valid = Signal(name=f"valid_{row}")
        self._m.d.sync += valid.eq(self.valid)
        self._valid.append(valid)

    def follower_stage(self, **values: Value) -> None:
        """A `stage` whose new values are each a `follower`."""
        row = len(self._valid)
        for key, value in values.items():
            self._keep(key, row, follower(self._m, f"{key}_{row}", value, self.valid))
        self.stage()

    def stage_if(self, registered: bool, /, **values: Value) -> None:
        """A `stage` that only some builds need. Without it the values are wires."""
        if registered:
            self.stage(**values)
            return
        for key, value in values.items():
            wire = Signal(value.shape(), name=key)
            self._m.d.comb += wire.eq(value)
            self._values[key] = len(self._valid) - 1, wire

    def __getitem__(self, key: str) -> Value:
        holds_until, value = self._values[key]
        for row in range(holds_until + 1, len(self._valid), self.PERIOD):
            value = self._register(key, row, value)
            self._keep(key, row, value)
        return value

    def _keep(self, key: str, row: int, register: Value) -> None:
        self._values[key] = row + self.PERIOD - 1, register

    def _register(self, key: str, row: int, value: Value) -> Signal:
        register = Signal(value.shape(), name=f"{key}_{row}")
        with self._m.If(self._valid[row - 1]):
            self._m.d.sync += register.eq(value)
        return register
