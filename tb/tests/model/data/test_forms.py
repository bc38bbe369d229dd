"""Each form of DATA, tidy and as people leave it."""

import shutil
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from lanner_model.data import has_parts, open_data
from lanner_spec.errors import InputError

SIZE = (6, 4)
IMAGES = np.random.default_rng(0).integers(0, 256, (4, 4, 6, 3), np.uint8)
NAMES = ["café noir", "café noir", "dog", "dog"]
PATHS = [f"{name}/{i}.png" for i, name in enumerate(NAMES)]


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "données 猫"
    for path, image in zip(PATHS, IMAGES, strict=True):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / path)
    return root


def assert_whole(data):
    assert [data.classes[label] for label in data.labels] == NAMES
    assert np.array_equal(data.load(SIZE), IMAGES)
    assert data.uniform_size() == SIZE


def listed(root, text):
    (root / "list.csv").write_bytes(text.encode())
    return open_data(root / "list.csv", "train")


def test_litter_is_neither_image_nor_class(root):
    for folder in (root, root / "dog"):
        for name in (".DS_Store", "._0.png", "Thumbs.db", "notes.txt", "desktop.ini"):
            (folder / name).write_text("litter")
        for name in (".ipynb_checkpoints", "__MACOSX"):
            (folder / name).mkdir()
            shutil.copy(root / PATHS[0], folder / name)
    assert_whole(open_data(root, "train"))


def test_no_image_is_passed_over(root):
    (root / "dog/more").mkdir()
    (root / "dog/3.png").rename(root / "dog/more/no suffix")
    (root / "dog/2.png").rename(root / "dog/2.PNG")
    assert_whole(open_data(root, "train"))
    (root / "dog/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"phone\.HEIC: .* not a PNG"):
        open_data(root, "train").load(SIZE)
    shutil.copy(root / PATHS[0], root / "loose.png")
    with pytest.raises(InputError, match=r"loose\.png: has no class"):
        open_data(root, "train")


def test_decomposed_accents(root):
    (root / NAMES[0]).rename(root / unicodedata.normalize("NFD", NAMES[0]))
    assert_whole(open_data(root, "train"))


def test_test_labels_are_matched_by_name(root, tmp_path):
    shutil.copytree(root, tmp_path / "set/Train")
    with pytest.raises(InputError, match="has no test part"):
        open_data(tmp_path / "set", "test")
    shutil.copytree(root / "dog", tmp_path / "set/test/Dog")
    train, test = (open_data(tmp_path / "set", part) for part in ("train", "test"))
    assert has_parts(tmp_path / "set") and not has_parts(root)
    assert test.labels_for(train.classes).tolist() == [1, 1]
    with pytest.raises(InputError, match="the model has no class 'café noir'"):
        train.labels_for(test.classes)


def test_a_class_may_be_called_train(root):
    (root / "dog").rename(root / "train")
    assert open_data(root, "test").classes == ("café noir", "train")


def test_parts_under_other_names_are_not_taken_for_classes(root, tmp_path):
    for part in ("Training", "Testing"):
        shutil.copytree(root, tmp_path / "set" / part)
    assert_whole(open_data(tmp_path / "set", "train"))
    (root / "dog").rename(root / "valid")
    assert open_data(root, "train").classes == ("café noir", "valid")


def test_a_drawing_is_refused_and_not_passed_over(root):
    (root / "dog/logo.svg").write_text("<svg/>")
    with pytest.raises(InputError, match=r"logo\.svg"):
        open_data(root, "train").load(SIZE)


def test_grey_arrays_load_as_they_would_one_by_one(tmp_path):
    np.savez(tmp_path / "grey.npz", images=IMAGES[..., 0], labels=NAMES)
    data = open_data(tmp_path / "grey.npz", "train")
    assert data.spread(2).tolist() == [0, 2] and len(data.spread(9)) == len(data.spread(None)) == 4
    assert np.array_equal(data.load(SIZE, [3, 1]), list(data.map(np.array, SIZE, [3, 1])))


def test_a_csv_with_odd_spaces_and_accents(root):
    decomposed = unicodedata.normalize("NFD", PATHS[0])
    assert_whole(listed(root, CSV.replace(f"{PATHS[0]},café noir", f"{decomposed},café\xa0noir")))


def test_classes_too_small_to_train_on(root):
    with pytest.raises(InputError, match="class 'café noir' has 2 image"):
        open_data(root, "train").check_trainable(5)
    shutil.rmtree(root / "dog")
    with pytest.raises(InputError, match="only the class 'café noir'"):
        open_data(root, "train").check_trainable(1)
    (root / "dog").mkdir()
    with pytest.raises(InputError, match="dog: this class folder holds no images"):
        open_data(root, "train")


def test_link_loop(root):
    (root / "dog/again").symlink_to(root / "dog")
    with pytest.raises(InputError, match="again: is a link"):
        open_data(root, "train")


def test_batches_and_indices(root):
    data = open_data(root, "train")
    batches = list(data.batches((2000, 2000), [3, 0, 1]))
    assert [len(batch) for batch in batches] == [2, 1]
    assert np.array_equal(batches[1], data.load((2000, 2000), [1]))
    assert np.array_equal(data.load(SIZE, data.positives("DOG")), IMAGES[2:])


CSV = "path,label\n" + "".join(f"{p},{n}\n" for p, n in zip(PATHS, NAMES, strict=True))
SAVED = {
    "plain": CSV,
    "excel": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "title": "My pets, 2024\n\n" + CSV,
    "capitals": CSV.replace("path,label", "Path,LABEL"),
    "empty rows": CSV.replace("\n", "\n,\n\n"),
    "empty columns": "," + CSV.replace("\n", ",,\n,"),
    "spaces and quotes": CSV.replace(",", ' , "').replace("\n", '"\n'),
    "backslashes": CSV.replace("/", "\\"),
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_as_saved(root, form):
    assert_whole(listed(root, SAVED[form]))


@pytest.mark.parametrize(
    ("no", "yes"), [("0", "1"), ("FALSE", "TRUE"), ("0,0", "1,0"), ("0.00E+00", "1.00E+00")]
)
def test_csv_of_objects(root, no, yes):
    rows = [f"{PATHS[0]};a;{yes};{yes}", f"{PATHS[2]};b;{no};{yes}"]
    data = listed(root, "\n".join(["path;note;Car;sign", *rows]))
    assert data.classes == ("Car", "sign")
    assert data.positives("car").tolist() == [True, False]
    with pytest.raises(InputError, match="line 2: marks 2 objects"):
        data.check_trainable(1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("path,label\n", "holds no images"),
        ("path,kind\ndog/2.png,a", "needs a 'label' column"),
        ("path,label,Label\n", "two columns named"),
        (CSV + "dog/9.png,dog", r"line 6: .*9\.png.*No such file"),
        (CSV + "dog/2.png", "line 6: column 'label' is empty"),
        (CSV + "dog/2.png,dog, small", "line 6: has more cells"),
        (CSV + "dog/2.png,Dog", "line 6: labels 'Dog' and 'dog' differ only in case"),
        (CSV + "dog/2.png,cat", "line 6: 2.png is both 'dog' and 'cat'"),
        ("path,car\ndog/2.png,1\ndog/3.png,2", "line 3: column 'car' holds '2'"),
        ("path,car\ndog/2.png,1\ndog/3.png,", "line 3: column 'car' is empty"),
    ],
)
def test_csv_faults_are_named(root, text, cause):
    with pytest.raises(InputError, match=rf"list\.csv.*{cause}"):
        listed(root, text).positives("car")


def test_csv_in_another_encoding(root):
    (root / "list.csv").write_text(CSV, "cp1252")
    with pytest.raises(InputError, match="save it as 'CSV UTF-8'"):
        open_data(root / "list.csv", "train")


def test_train_and_test_lists(root):
    (root / "train.csv").write_text(CSV, "utf-8")
    (root / "test.csv").write_text("path,label\ndog/2.png,dog")
    assert_whole(open_data(root, "train"))
    assert len(open_data(root, "test")) == 1


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES, "labels": NAMES},
        {"images": IMAGES / 255, "labels": [name.encode() for name in NAMES]},
        {"images": IMAGES.astype(int), "labels": [[0], [0], [1], [1]], "classes": NAMES[1:3]},
        {
            "images": IMAGES.transpose(0, 3, 1, 2),
            "labels": [1.0, 1, 0, 0],
            "classes": NAMES[2:0:-1],
        },
    ],
)
def test_npz(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    assert_whole(open_data(tmp_path / "a.npz", "test"))


def test_grey_npz_with_numbered_classes(tmp_path):
    np.savez(tmp_path / "a.npz", images=IMAGES[..., 0], labels=[10, 2, 2, 1])
    data = open_data(tmp_path / "a.npz", "test")
    assert data.classes == ("1", "2", "10")
    assert np.array_equal(data.load(SIZE), IMAGES[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": IMAGES, "y": NAMES}, "no array 'images'"),
        ({"images": IMAGES, "labels": NAMES[:3]}, "one label for each"),
        ({"images": IMAGES, "labels": np.array(NAMES, object)}, "Python objects"),
        ({"images": IMAGES - 128.0, "labels": NAMES}, "must run from 0 to 255"),
        ({"images": IMAGES.reshape(4, -1), "labels": NAMES}, "has shape"),
        ({"images": np.zeros((1001, 2, 2), np.uint8), "labels": range(1001)}, "limit is 1,000"),
    ],
)
def test_npz_faults_are_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=rf"a\.npz: .*{cause}"):
        open_data(tmp_path / "a.npz", "train")


def test_npz_header_cannot_claim_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in ("images.npy", "labels.npy"):
            with archive.open(name, "w") as member:
                header = {"descr": "|u1", "fortran_order": False, "shape": (10**6,) * 3}
                np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="not as long as its header says"):
        open_data(tmp_path / "a.npz", "train")


def test_cifar_layout(tmp_path):
    folder = tmp_path / "cifar-10-batches-bin"
    folder.mkdir()
    (folder / "batches.meta.txt").write_text("plane\ncar\n\n")
    planes = np.random.default_rng(1).integers(0, 256, (3, 32, 32), np.uint8)
    for name in [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]:
        (folder / f"{name}.bin").write_bytes(b"\1" + planes.tobytes())
    train = open_data(tmp_path, "train")
    assert (len(train), train.classes, train.labels[0]) == (5, ("plane", "car"), 1)
    assert np.array_equal(open_data(folder, "test").load((32, 32))[0], planes.transpose(1, 2, 0))
    (folder / "test_batch.bin").write_bytes(b"\1" * 100)
    with pytest.raises(InputError, match=r"test_batch\.bin: is cut short"):
        open_data(folder, "test")
