"""Runs the command line as a user does."""

import json
import subprocess
import sys


def lanner(*arguments, cwd=None, code=0):
    done = subprocess.run(
        [sys.executable, "-m", "lanner", *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def lanner_json(*arguments, **options):
    return json.loads(lanner(*arguments, "--json", **options).stdout)


def refusal(*arguments, **options):
    """The one line with which bad input is refused."""
    (line,) = lanner(*arguments, code=2, **options).stderr.splitlines()
    return line
