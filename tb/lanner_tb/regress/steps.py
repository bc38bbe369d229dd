"""The steps that the regression's tests share."""

import numpy as np

from lanner_model import kinds
from lanner_model.kinds.kind import Pixels
from lanner_model.models.model import Model
from lanner_spec.errors import CheckError
from lanner_tb.check import Outcome, check_batch
from lanner_tb.host import Host
from lanner_tb.regress.case import B, Case, M
from lanner_tb.regress.counters import wrong_counts


def require(holds: object, what: str) -> None:
    """An assertion that `python -O` keeps."""
    if not holds:
        raise CheckError(f"expected {what}")


def require_errors(host: Host, *names: str) -> None:
    """Exactly these sticky errors are set. They stay until a 1 is written, which it then is."""
    address = host.fields["common.error.bus"].address
    host.pins.write(address, np.zeros(1, np.uint32))
    found = host.take_errors()
    require(sorted(found) == sorted(names), f"the errors {list(names)}, not {found}")


def require_exact(host: Host, model: Model, images: Pixels) -> Outcome:
    """The loaded `model` gives every value right, and sets no error."""
    outcome = check_batch(host, model, images)
    if outcome.first:
        raise CheckError(f"image {outcome.first.image}, {outcome.first}")
    return outcome


def golden_packets(model: Model, images: Pixels) -> list[list[int]]:
    return [each.packet.tolist() for each in kinds.kind_of(model).expected(model, images)]


def require_next_frame(host: Host, case: Case[M, B]) -> None:
    require_exact(host, case.model, case.images[-1:])


def check_whole(host: Host, case: Case[M, B]) -> set[str]:
    """Load a case, and check every value and counter. Returns the bins that it reached."""
    host.load(case.image)
    outcome = require_exact(host, case.model, case.images)
    wrong = wrong_counts(case, outcome, timed=not host.pins.stressed)
    require(not wrong, "; ".join(wrong))
    return set(case.core.reached(case, outcome))


def bins_that(*pairs: tuple[str, object]) -> list[str]:
    """The names whose conditions hold."""
    return [name for name, holds in pairs if holds]
