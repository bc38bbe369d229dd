"""`lanner report`: the page's figures, its independence, and names that must stay text."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import lanner
from lanner.api import report as api
from lanner.reporting import detector, tree
from lanner_model.data import open_data
from lanner_model.golden import falcon, sapphire
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.cores.neue import trees
from tests.support import command
from tests.support.scenes import write_video
from tests.support.system_models import system_case

ODD = '<script>alert(1)</script> & "$x^$" {{ 7*7 }} 猫'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        assert not {"script", "link", "iframe"} & set(self.tags)
        assert all(link.startswith(("data:", "#")) for link in self.links)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())

    def says(self, words):
        return any(words in text for text in self.texts)


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    """A tree, and data of which it gets every fourth image wrong."""
    images = trees.random_images(0, 40, (12, 10))
    model = trees.tree_model(0, images)
    model = replace(model, classes=(ODD, *model.classes[1:]))
    answers = falcon.predict(model, images)[0]
    truth = (answers + (np.arange(40) % 4 == 0)) % len(model.classes)
    path = tmp_path_factory.mktemp("report") / "images.npz"
    np.savez(path, images=images, labels=np.take(model.classes, truth))
    return model, path, answers, truth


@pytest.fixture(scope="module")
def filtered(tmp_path_factory):
    model, frames = system_case()
    model = replace(model, sapphire=replace(model.sapphire, positive=ODD))
    path = tmp_path_factory.mktemp("report") / "frames.npz"
    np.savez(path, images=frames, labels=[ODD, model.falcon.classes[0]] * 4)
    return model, path, frames


def test_a_trees_page(classified, tmp_path):
    model, data, *_ = classified
    lanner.save_model(model, tmp_path / "tree.lanner")
    arguments = "report", "tree.lanner", data, "-o", "page.html", "--verify", "0"
    result = command.lanner_json(*arguments, cwd=tmp_path)
    assert result["evaluation"]["accuracy"] == 0.75
    page = Page(tmp_path / "page.html")
    assert {"75.0%", ODD, "The RTL was not checked."} <= set(page.texts)
    assert page.says("Estimated energy per image")
    assert {f"images.npz[{n}]" for n in range(0, 40, 4)} == {t for t in page.texts if "npz[" in t}
    assert page.tags.count("img") == 10
    assert all(node.name in page.texts for node in model.groups[0])


def test_paths_share_out_the_images_and_the_energy(classified):
    model, data, answers, truth = classified
    batches = open_data(data, "test").batches(model.size)
    study = tree.study_tree(model, NeueBuild.preset(), batches, truth)

    def every(branch):
        assert branch.reached == pytest.approx(
            branch.images + sum(c.reached for c in branch.children)
        )
        return [branch, *(each for child in branch.children for each in every(child))]

    ends = [branch for branch in every(study.root) if branch.images]
    assert len(ends) > 2
    assert sum(end.energy for end in ends) == pytest.approx(1)
    assert sum(end.images * end.energy_uj for end in ends) == pytest.approx(study.cost.energy_uj)
    assert sum(end.images * end.accuracy for end in ends) == pytest.approx(0.75)
    assert study.confusion.counts[truth[0], answers[0]] > 0
    assert sum(count for *_, count in study.confusion.mistakes) == 10
    assert all(0 < cycles < study.cost.cycles for cycles in study.busy_cycles.values())


def test_many_classes_become_a_picture():
    counts = np.eye(1000, 1001, dtype=np.int64)
    counts[7, -1] = 3
    confusion = tree.Confusion([str(n) for n in range(1000)], counts)
    assert len(confusion.picture) < 50_000
    assert confusion.mistakes == [("7", tree.NOT_FOUND, 3)]
    assert list(confusion.by_class)[6:8] == [("6", 1, 1, None), ("7", 4, 0.25, tree.NOT_FOUND)]


def test_the_matrix_leaves_out_what_never_occurs():
    confusion = tree.Confusion("abcd", np.array([[0, 0, 2, 0, 0], [0, 1, 0, 0, 0], *[[0] * 5] * 2]))
    assert (confusion.rows, confusion.columns) == ([0, 1], [0, 1, 2])


def test_a_page_of_many_classes_names_each_as_text(tmp_path):
    images = trees.random_images(0, 40, (12, 10))
    names = (ODD, *(f"<i>{n}" for n in range(39)))
    model = replace(trees.dense_model(0, images, (40,)), classes=names)
    np.savez(tmp_path / "images.npz", images=images, labels=names)
    done = lanner.report(model, tmp_path / "images.npz", tmp_path / "page.html", verify_images=0)
    page = Page(done.path)
    assert "img" in page.tags and "i" not in page.tags and set(names) <= set(page.texts)


def test_a_lone_deep_network_has_no_delta_chart_or_list_of_layers(classified, tmp_path):
    tree, data, *_ = classified
    widths = (*[8] * 11, len(tree.classes))
    model = trees.dense_model(0, trees.random_images(0, 40, (12, 10)), widths)
    model = replace(model, classes=tree.classes)
    page = Page(lanner.report(model, data, tmp_path / "page.html", verify_images=0).path)
    assert "12 layers" in page.texts and not page.says("δ")


def test_a_detectors_frames_and_blocks(filtered):
    model, data, frames = filtered
    study = detector.study_detector(model.sapphire, SapphireBuild.preset(), open_data(data, "test"))
    assert sum(study.energy_uj.values()) == pytest.approx(study.cost.energy_uj)
    results = list(sapphire.run(model.sapphire, frames))
    scores = []
    lanner.evaluate_sapphire(model.sapphire, data, found=scores.append)
    galleries = detector.outcomes(model.sapphire, open_data(data, "test"), *scores)
    for gallery, shown, sent in zip(galleries, (1, 0, 1, 0), (0, 1, 1, 0), strict=True):
        wanted = {
            f"frames.npz[{n}]": len(r.front.corners)
            for n, r in enumerate(results)
            if r.positive == sent and n % 2 != shown
        }
        assert {p.name: len(p.points) for p in gallery.pictures} == wanted
    assert sum(gallery.count for gallery in galleries) == len(frames)


@pytest.mark.parametrize("kind", ["sapphire", "system"])
def test_a_filters_page(filtered, tmp_path, kind):
    system, data, _ = filtered
    model = system if kind == "system" else system.sapphire
    page = Page(lanner.report(model, data, tmp_path / "page.html", verify_images=0).path)
    assert page.tags.count("image") == 8
    assert ODD in page.texts and page.says("Frames transmitted")
    assert page.says("Confusion matrix") == page.says("Cameras compared") == (kind == "system")


@pytest.fixture(scope="module")
def watched(classified, tmp_path_factory):
    """A tree, and a video of three still scenes of which the middle one gets the label ODD."""
    model, data, answers, _ = classified
    images = open_data(data, "test").load(model.size)
    model = replace(model, classes=tuple(np.roll(model.classes, answers[0]).tolist()))
    other = np.flatnonzero(answers != answers[0])[0]
    folder = tmp_path_factory.mktemp("report")
    lanner.save_model(model, folder / "tree.lanner")
    write_video(folder / "<b>.mkv", images[[other, 0, other]].repeat(6, axis=0))
    return folder


def test_a_videos_page_has_what_filter_gives(watched):
    (watched / "events.csv").write_text("start,end\n0.2,0.4\n")
    options = "--skip-unchanged", "--positive", ODD, "--labels", "events.csv"
    arguments = "tree.lanner", "<b>.mkv", *options, "-o"
    result = command.lanner_json("report", *arguments, "page.html", cwd=watched)["evaluation"]
    filtered = command.lanner_json("filter", *arguments, "kept", cwd=watched)
    assert result | {"output": "kept"} == filtered
    assert (result["frames_computed"], result["frames_sent"]) == (3, 6)
    page = Page(watched / "page.html")
    assert {"Computed", "Sent", "True events", "1 of 1", "16.7%", ODD, "<b>.mkv"} <= set(page.texts)
    assert page.tags.count("img") == 1 and "0.2 s, frame 6" in page.texts


def test_a_video_is_known_by_itself_and_is_not_verified(watched, tmp_path):
    arguments = watched / "tree.lanner", watched / "<b>.mkv", tmp_path / "page.html"
    assert lanner.report(*arguments).evaluation.frames_sent == 3
    with pytest.raises(lanner.InputError, match="filter --rtl"):
        lanner.report(*arguments, verify_images=1)


def test_a_failed_check_is_on_the_page(classified, tmp_path, monkeypatch):
    def hang(*_, **__):
        raise lanner.CheckError("the core hung")

    monkeypatch.setattr(api, "verify", hang)
    result = lanner.report(*classified[:2], tmp_path / "page.html")
    assert result.failure == "FAIL: the core hung" and result.failure in Page(result.path).texts


@pytest.mark.long
def test_the_rtl_gives_the_verdict_and_busy_cycles(filtered, tmp_path):
    result = lanner.report(filtered[0].sapphire, filtered[1], tmp_path / "page.html")
    page = Page(result.path)
    assert result.failure is None and page.says("PASS")
    assert f"{result.verification.counters_per_image['sapphire.s_busy']:,.0f}" in page.texts


def test_bad_input_leaves_files_alone(classified, tmp_path):
    model, data, *_ = classified
    (page := tmp_path / "page.html").write_text("earlier")
    with pytest.raises(lanner.InputError, match="no such file"):
        lanner.report(model, tmp_path / "missing", page)
    with pytest.raises(lanner.InputError, match=r"must end in \.html"):
        lanner.report(model, data, data)
    assert page.read_text() == "earlier"
