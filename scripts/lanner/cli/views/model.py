"""A model's description."""

from typing import Any

from lanner.cli.views.console import say, show_table
from lanner_spec.build import flatten


def show_model(description: dict[str, Any]) -> None:
    facts = flatten({key: value for key, value in description.items() if key != "builds"})
    nodes = [
        node for key in list(facts) if key.split(".")[-1] == "nodes" for node in facts.pop(key)
    ]
    show_table("Model", [], [[key.replace("_", " "), _text(key, v)] for key, v in facts.items()])
    for node in nodes:
        show_table(
            f"Node {node['name']}, in group {node['group']}",
            ["Layer", "Kind", "Reads", "Output", "Activation", "Weights", "MACs"],
            [
                [
                    *(_text(key, layer[key]) for key in ("name", "kind", "inputs", "shape")),
                    layer["activation"],
                    *(f"{layer[key]:,}" for key in ("weights", "macs")),
                ]
                for layer in node["layers"]
            ],
        )
        show_table("Its outputs lead to", [], enumerate(node["routes"]))
    # Names and options are shown as they must be typed, each on one line.
    for build, fit in description["builds"].items():
        say(f"Build {build}: {fit}")


def _text(key: str, value: Any) -> str:
    if isinstance(value, list):
        return ("x" if key.endswith(("size", "shape")) else ", ").join(map(str, value))
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)
