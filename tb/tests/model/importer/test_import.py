"""`lanner import`, from files to integer models."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from sklearn.neural_network import MLPClassifier
from typer.testing import CliRunner

from lanner.api.import_network import import_network
from lanner.cli import app
from lanner_model.data import open_data
from lanner_model.data.held_out import seen_in
from lanner_model.golden import falcon as golden
from lanner_model.models.file import load_model, save_model
from lanner_spec.errors import InputError
from lanner_tb.cores.neue import trees as neue_models
from tests.model.importer import networks
from tests.model.importer.networks import export, fit, planar, run_onnx
from tests.support.patterns import stripes, write_stripes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_stripes(tmp_path_factory.mktemp("data") / "stripes.npz", 1, 200)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """Trained on pixels from -1 to 1."""
    torch.manual_seed(0)
    images, labels = stripes(0, 320)
    network = fit(networks.resnet8(4), planar(images) * 2 - 1, labels, 4)
    return export(network, (3, 16, 16), tmp_path_factory.mktemp("net") / "resnet.onnx")


def assert_loses_little(model, images, labels, wanted, least):
    got, _ = golden.predict(load_model(model), images)
    assert (wanted == labels).mean() > least
    assert (got == wanted).mean() >= 0.97
    assert (got == labels).mean() >= (wanted == labels).mean() - 0.01


def test_an_imported_resnet_loses_at_most_a_point(resnet, data, tmp_path):
    command = ["import", str(resnet), "--calibrate", str(data), "-o", str(tmp_path / "m")]
    run = CliRunner().invoke(app, [*command, "--mean", "0.5", "--std", "0.5", "--json"])
    assert json.loads(run.stdout)["agreement"] >= 0.97
    images, labels = stripes(2, 600)
    wanted = run_onnx(resnet, planar(images) * 2 - 1).argmax(axis=1)
    assert_loses_little(tmp_path / "m", images, labels, wanted, 0.8)


def test_the_scaling_is_guessed(resnet, data, tmp_path):
    result = import_network(resnet, data, tmp_path / "m")
    assert result.scaling_guessed
    assert result.scaling == "--white 1 --mean 0.5 --std 0.5"


def test_huge_logits_do_not_saturate(tmp_path):
    np.savez(data := tmp_path / "unlabelled.npz", images=stripes(1, 200)[0])
    weights = np.random.default_rng(0).normal(size=(768, 4)) * 100
    steps = [("Flatten", [], {}), ("Gemm", [weights - weights.mean(axis=0), [1e3] * 4], {})]
    path = networks.chain(tmp_path / "n.onnx", (3, 16, 16), steps)
    assert import_network(path, data, tmp_path / "m", white=1).agreement > 0.97


@pytest.mark.parametrize(
    ("activation", "classes"), [("relu", 4), ("logistic", 4), ("tanh", 2), ("identity", 3)]
)
def test_scikit_learn_perceptrons(tmp_path, activation, classes):
    images, labels = stripes(0, 1200, (8, 6), classes)
    names = np.array(["d", "c", "b", "a"])
    np.savez(tmp_path / "data.npz", images=images[:400], labels=names[labels[:400]])
    flat = images.reshape(len(images), -1) / 255
    classifier = MLPClassifier((24, 8), activation, learning_rate_init=0.01, random_state=0)
    classifier.set_params(max_iter=60).fit(flat[:400], names[labels[:400]])
    result = import_network(classifier, tmp_path / "data.npz", tmp_path / "m", white=1)
    index = np.vectorize(result.classes.index)
    wanted = index(classifier.predict(flat[400:]))
    assert_loses_little(tmp_path / "m", images[400:], index(names[labels[400:]]), wanted, 0.6)


def test_it_replaces_a_trees_fallback(tmp_path):
    images, _ = stripes(1, 200)
    tree = neue_models.tree_model(0, images[:40], features=())
    save_model(tree, tmp_path / "tree")
    weights = np.random.default_rng(0).normal(size=(768, len(tree.classes)))
    steps = [("Flatten", [], {}), ("MatMul", [weights - weights.mean(axis=0)], {})]
    path = networks.chain(tmp_path / "n.onnx", (16, 16, 3), steps)
    wanted = len(tree.classes) - 1 - run_onnx(path, images / 255).argmax(axis=1)
    np.savez(tmp_path / "named.npz", images=images, labels=np.array(tree.classes)[wanted])
    options = {"classes": tree.classes[::-1], "fallback_of": tmp_path / "tree", "accuracy": 0.6}
    result = import_network(path, tmp_path / "named.npz", tmp_path / "m", white=1, **options)
    model = load_model(tmp_path / "m")
    assert len(model.groups) == len(tree.groups)
    assert model.groups[model.fallback][0].name.startswith("imported")
    right = golden.predict(model, images)[0] == wanted
    by_class = np.mean([right[wanted == label].mean() for label in set(wanted)])
    assert by_class == pytest.approx(result.tree_accuracy) and 0.6 <= by_class < 0.62
    assert 0.3 < result.fallback_share < 0.7


def test_a_trees_training_images_never_choose_delta(redder, tmp_path):
    path = networks.chain(tmp_path / "n.onnx", (3, 8, 8), networks.REDDER)
    import_network(path, redder, tmp_path / "root")
    import_network(path, redder, tmp_path / "tree", fallback_of=tmp_path / "root")
    tree = load_model(tmp_path / "tree")
    save_model(replace(tree, delta=77, seen=seen_in(open_data(redder, "train"))), tmp_path / "tree")
    options = {"output": tmp_path / "m", "fallback_of": tmp_path / "tree"}
    assert load_model(import_network(path, redder, **options).model).delta == 77
    with pytest.raises(InputError, match="trained on these images"):
        import_network(path, redder, accuracy=0.9, **options)
    images, labels = networks.tints(1, 50)
    (parts := tmp_path / "parts").mkdir()
    np.savez(parts / "val.npz", images=images, labels=np.array(tree.classes)[labels])
    shutil.copy(redder, parts / "train.npz")
    assert import_network(path, parts, accuracy=0.9, **options).fallback_share == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": ["a", "b"]}, "scores 4 classes and --classes names 2"),
        ({"classes": ["a", "a", "b", "c"]}, "distinct"),
        ({"std": [0]}, "positive"),
        ({"mean": [1, 2]}, "one number, or three"),
        ({"size": (32, 32)}, "takes 16x16 images"),
        ({"accuracy": 0.9}, "--fallback-of"),
    ],
)
def test_bad_options(resnet, data, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        import_network(resnet, data, tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()


def test_the_file_that_holds_the_weights_is_not_written_over(resnet, data, tmp_path):
    onnx.save(onnx.load(resnet), tmp_path / "n.onnx", save_as_external_data=True, location="w")
    with pytest.raises(InputError, match="is the input"):
        import_network(tmp_path / "n.onnx", data, tmp_path / "w")


def test_bad_networks(resnet, data, tmp_path):
    for name, content in ("empty", b""), ("text", b"hello"), ("cut", resnet.read_bytes()[:9000]):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: is not"):
            import_network(tmp_path / name, data, tmp_path / "m")
    with pytest.raises(InputError, match="absent: No such file"):
        import_network(tmp_path / "absent", data, tmp_path / "m")
    with pytest.raises(InputError, match="MLPClassifier: is not fitted"):
        import_network(MLPClassifier(), data, tmp_path / "m")


@pytest.mark.data
@pytest.mark.long
def test_resnet8_on_cifar10(cifar10, tmp_path):
    torch.manual_seed(0)
    train, test = (open_data(cifar10, part) for part in ("train", "test"))
    network = fit(networks.resnet8(), planar(train.load((32, 32))), train.labels, 1, 128)
    path = export(network, (3, 32, 32), tmp_path / "resnet8.onnx")
    import_network(path, cifar10, tmp_path / "m")
    images = test.load((32, 32))
    wanted = np.concatenate([run_onnx(path, planar(x)) for x in np.split(images, 20)])
    assert_loses_little(tmp_path / "m", images, test.labels, wanted.argmax(axis=1), 0.55)
