"""`lanner doctor`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError

if TYPE_CHECKING:
    from lanner.results.doctor import Finding


@common.app.command()
def doctor(
    install: Annotated[
        bool, Option("--install", help="Install missing simulators into your cache (1.3 GB).")
    ] = False,
    as_json: common.JsonOption = False,
) -> None:
    """Check the outside tools, and say how to get the missing ones."""
    from lanner.api.doctor import doctor

    findings = doctor(install=install)
    common.emit(findings, as_json, _show)
    if missing := [each.name for each in findings if each.required and not each.found]:
        raise CheckError(f"missing: {', '.join(missing)}; run `lanner doctor --install`")


def _show(findings: "list[Finding]") -> None:
    for each in findings:
        state = each.found or f"missing; to get it: {each.how_to_get}"
        print(f"{each.name} (for {each.needed_for}): {state}")
