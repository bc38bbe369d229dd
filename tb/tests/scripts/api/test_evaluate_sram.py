"""`evaluate --sram`."""

import numpy as np
import pytest

import lanner
from lanner.bundle.bench_files import self_test
from lanner_model import kinds
from lanner_model.models.file import load_model
from lanner_model.prices import sram
from lanner_spec.config import BuildChoice
from tests.support import command
from tests.support.sram import macro_files

SCALED = ("read_pj", "write_pj", "leakage_mw")


def scaled_table(folder, factor):
    """The default table, with its energies and leakage multiplied."""
    lines = ["kib,word_bits,read_pj,write_pj,leakage_mw,area_mm2,cycle_ns"]
    for shape, bank in sram.LOW_LEAKAGE.banks.items():
        costs = [getattr(bank, name) * factor for name in SCALED]
        lines.append(",".join(map(str, [*shape, *costs, bank.area_mm2, bank.cycle_ns])))
    (path := folder / f"times{factor}.csv").write_text("\n".join(lines))
    return path


def task_of(core, folder):
    model, frames = self_test(core)[0]
    labels = (
        model.classes if core == "neue" else [getattr(model, "sapphire", model).positive, "other"]
    )
    images = np.concatenate([frames, 255 - frames])
    np.savez(folder / "data.npz", images=images, labels=np.resize(labels, len(images)))
    lanner.save_model(model, folder / "model.lanner")
    return folder / "model.lanner", folder / "data.npz"


@pytest.mark.parametrize("core", ["neue", "sapphire", "system"])
def test_energy_and_idle_power_follow_the_table_and_cycles_do_not(core, tmp_path):
    task = task_of(core, tmp_path)
    once, twice, thrice = (
        lanner.evaluate(*task, sram=scaled_table(tmp_path, k)) for k in (1, 2, 3)
    )
    default = lanner.evaluate(*task)
    assert (once.energy_uj, once.idle_power_uw) == (default.energy_uj, default.idle_power_uw)
    assert thrice.cycles_per_image == default.cycles_per_image
    for figure in ("energy_uj", "idle_power_uw"):
        low, middle, high = (getattr(result, figure) for result in (once, twice, thrice))
        assert high - middle == pytest.approx(middle - low) and low < middle < 2 * low
    assert thrice.priced_in.sram == "the table times3.csv"
    assert thrice.priced_in.logic == default.priced_in.logic


def test_the_command_says_what_each_part_is_priced_in(tmp_path):
    (macro,) = macro_files(tmp_path, (10, 32))
    printed = command.lanner("evaluate", *task_of("neue", tmp_path), "--sram", macro).stdout
    wanted = "Logic is priced in Nangate 45 nm at 500 MHz, and SRAM from the macro sram_1024x32."
    assert wanted in " ".join(printed.split())


def test_the_compiler_never_asks_for_the_chosen_sram():
    model = load_model("cifar10-small")
    wanted = kinds.fit_build(model, BuildChoice())[1].words()
    with sram.priced_with(sram.SramTable("no banks", {})):
        assert np.array_equal(kinds.fit_build(model, BuildChoice())[1].words(), wanted)
