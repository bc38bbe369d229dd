"""Decides what becomes of each of a camera's frames."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

_INPUTS = (
    *("announced", "due", "can_wait", "hold", "usable"),
    *("complete", "fault", "cancel", "drained", "computed", "buffered", "sent", "repeated"),
)
_OUTPUTS = (
    *("passed_over", "refused", "missed", "accepted", "restart", "abandoned"),
    *("idle", "receiving", "draining", "decided", "sending", "repeating", "spoiling", "active"),
)


class Schedule(wiring.Component):
    """An `announced` frame is `passed_over` unless `due`, and `refused` unless `usable`.

    One that comes while an earlier frame is still here, or during `hold`, is `missed`, unless the
    source `can_wait`. Any other is `accepted`: the pipeline has a `restart`, and is `receiving`
    until the frame is `complete`, then `draining`. When it has `drained`, it is `decided`: a frame
    that is `computed` and `buffered` needs `sending`, and one that is not computed `repeating`.
    A `fault` or a `cancel` leaves the frame `abandoned`, and `spoiling` ends it for the engine.
    """

    announced: Signal
    due: Signal
    can_wait: Signal
    hold: Signal
    usable: Signal
    complete: Signal
    fault: Signal
    cancel: Signal
    drained: Signal
    computed: Signal
    buffered: Signal
    sent: Signal
    """The engine has been given the end of every frame that it has been given the start of."""
    repeated: Signal

    passed_over: Signal
    refused: Signal
    missed: Signal
    accepted: Signal
    restart: Signal
    abandoned: Signal
    idle: Signal
    receiving: Signal
    draining: Signal
    decided: Signal
    sending: Signal
    repeating: Signal
    spoiling: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(dict.fromkeys(_INPUTS, In(1)) | dict.fromkeys(_OUTPUTS, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m, moves = Module(), Signal()

        def go(state: str, *pulses: Signal) -> None:
            m.next = state
            m.d.comb += [each.eq(1) for each in (moves, *pulses)]

        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(self.accepted):
                go("RESTART")
            with m.State("RESTART"):
                with m.If(self.cancel):
                    go("SPOIL", self.abandoned)
                with m.Else():
                    go("RECEIVE")
            with m.State("RECEIVE"):
                with m.If(self.cancel | self.fault & ~self.complete):
                    go("SPOIL", self.abandoned)
                with m.Elif(self.complete):
                    go("DRAIN")
            with m.State("DRAIN"):
                with m.If(self.cancel):
                    go("SPOIL", self.abandoned)
                with m.Elif(self.drained & ~self.computed):
                    go("REPEAT", self.decided)
                with m.Elif(self.drained & self.buffered):
                    go("SEND", self.decided)
                with m.Elif(self.drained):
                    go("IDLE", self.decided)
            with m.State("SEND"):
                with m.If(self.sent):
                    go("IDLE")
                with m.Elif(self.cancel):
                    go("SPOIL", self.abandoned)
            with m.State("REPEAT"):
                with m.If(self.repeated):
                    go("IDLE")
                with m.Elif(self.cancel):
                    go("SPOIL", self.abandoned)
            with m.State("SPOIL"), m.If(self.sent):
                go("IDLE")

        m.d.comb += [
            self.idle.eq(fsm.ongoing("IDLE")),
            self.receiving.eq(fsm.ongoing("RECEIVE")),
            self.draining.eq(fsm.ongoing("DRAIN")),
            self.sending.eq(fsm.ongoing("SEND")),
            self.repeating.eq(fsm.ongoing("REPEAT")),
            self.spoiling.eq(fsm.ongoing("SPOIL")),
        ]
        m.d.sync += self.restart.eq(self.accepted)
        m.d.comb += self.active.eq(moves)
        self._admit(m, behind=self.sending | self.repeating)
        return m

    def _admit(self, m: Module, behind: Value) -> None:
        """A frame that is announced while the last one drains or is spoiled waits for that."""
        with m.If(self.announced & (self.idle | behind & ~self.can_wait)):
            with m.If(~self.due):
                m.d.comb += self.passed_over.eq(1)
            with m.Elif(~self.idle | self.hold | self.cancel):
                m.d.comb += self.missed.eq(~self.can_wait)
            with m.Elif(~self.usable):
                m.d.comb += self.refused.eq(1)
            with m.Else():
                m.d.comb += self.accepted.eq(1)
