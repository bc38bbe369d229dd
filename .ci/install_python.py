"""Install a Python from conda-forge: `install_python.py VERSION FOLDER`."""

import asyncio
import sys

import rattler


async def install(version: str, folder: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(
        ["conda-forge"], [f"python {version}.*"], virtual_packages=machine
    )
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
