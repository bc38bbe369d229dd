"""Plain identifiers, each used once."""

import itertools
import re
import string
from collections.abc import Iterator

KEYWORDS = frozenset(
    """
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic
    before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle
    checker class clocking cmos config const constraint context continue cover covergroup coverpoint
    cross deassign default defparam design disable dist do edge else end endcase endchecker endclass
    endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
    endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event
    eventually expect export extends extern final first_match for force foreach forever fork
    forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins
    implements implies import incdir include initial inout input inside instance int integer
    interconnect interface intersect join join_any join_none large let liblist library local
    localparam logic longint macromodule matches medium modport module nand negedge nettype new
    nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos
    posedge primitive priority program property protected pull0 pull1 pulldown pullup
    pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime
    ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always
    s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled
    signed small soft solve specify specparam static string strong strong0 strong1 struct super
    supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
    unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait
    wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
    bool mailbox process semaphore wone wreal
    """.split()  # noqa: SIM905
)
"""Those of Verilog and SystemVerilog; the last line has more that Icarus or Verilator reserves."""


def plain(name: str) -> str:
    """`name` in letters, digits and single underscores."""
    return re.sub(r"[\W_]+", "_", name, flags=re.ASCII).strip("_")


def snake_case(name: str) -> str:
    return plain(re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)).lower()


class Scope:
    """The names of one module."""

    def __init__(self) -> None:
        self.taken: set[str] = set()

    def claim(self, *wishes: str) -> str:
        """The first wish that is free; or else the last one, with a letter after it."""
        names = [plain(wish) for wish in wishes]
        stem = names[-1] if names[-1][:1].isalpha() else plain(f"value_{names[-1]}")
        for name in itertools.chain(names, [stem], (f"{stem}_{letters}" for letters in _letters())):
            if name[:1].isalpha() and name not in self.taken and name not in KEYWORDS:
                self.taken.add(name)
                return name
        raise AssertionError


def _letters() -> Iterator[str]:
    """b, c, ..., z, aa, ab, ..."""
    words = (itertools.product(string.ascii_lowercase, repeat=n) for n in itertools.count(1))
    return map("".join, itertools.islice(itertools.chain.from_iterable(words), 1, None))
