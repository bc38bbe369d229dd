"""A network in the place of a tree's fallback."""

from dataclasses import replace

from lanner_model.importer.graft import graft
from lanner_model.models.falcon import PIXELS
from lanner_model.models.file import load_model


def test_leaves_hand_their_doubtful_images_to_the_new_fallback():
    def renamed(layer):
        inputs = tuple(name if name == PIXELS else f"new {name}" for name in layer.inputs)
        return replace(layer, name=f"new {layer.name}", inputs=inputs)

    tree = load_model("cifar10-lean")
    grafted = graft(tree, load_model("cifar10-small").with_layers(renamed))
    assert [node.name for node in grafted.nodes] == ["root", "leaf0", "leaf1", "new root"]
    assert grafted.fallback == 3
    assert grafted.routes(1) == tree.routes(1)
    assert set(grafted.children(2)) == {grafted.fallback}
