"""Icarus, Verilator's linter and slang, on Verilog files given by name."""

import pyslang

from lanner_tb.design import Design
from lanner_tb.tools import run_tool, tool


def icarus(files, folder, *flags):
    """What the simulation prints."""
    names, compiler = Design("", files).write(folder), tool("iverilog")
    run_tool([compiler.path, *flags, *names], cwd=folder, env=compiler.environment)
    return run_tool([compiler.path.with_name("vvp"), "a.out"], cwd=folder, env=compiler.environment)


def verilator_lint(files, folder, *flags):
    """Raises ToolError on any warning."""
    names, verilator = Design("", files).write(folder), tool("verilator")
    command = [verilator.path, "--lint-only", "-Wall", *flags, *names]
    return run_tool(command, cwd=folder, env=verilator.environment)


def slang_passes(files, folder, *flags):
    paths = [f'"{folder / name}"' for name in Design("", files).write(folder)]
    driver = pyslang.driver.Driver()
    driver.addStandardArgs()
    assert driver.parseCommandLine(" ".join(["slang -Wextra -Werror", *flags, *paths]))
    return driver.processOptions() and driver.parseAllSources() and driver.runFullCompilation()
