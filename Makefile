# Every target installs its Python packages into .venv, with no root. docs/source.md lists the rest.
PYTHON ?= python3
SHARED ?= ../shared
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
export LANNER_SHARED := $(abspath $(SHARED))

.PHONY: demo test lint test-data test-wheel verilog verify regress synth soc bitstream bench

demo: .venv/base
	$(BIN)/lanner demo --out build/demo

# Tests run one to a core, so their libraries' own threads would only get in the way.
test test-data regress: export OMP_NUM_THREADS := 1

test: .venv/dev
	$(BIN)/lanner doctor --install
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-data: .venv/dev
	$(BIN)/pytest --quiet --numprocesses auto -m 'data and not long'

VIDEO_TESTS := $(addprefix tb/tests/,model/data/test_video.py model/data/test_display.py \
  scripts/api/test_filter.py)

# The wheel alone, on the newest Python and the newest dependencies that it allows.
NEWEST_PYTHON ?= 3.13
WHEEL := $(abspath build/wheel)
test-wheel: .venv/dev
	rm -rf "$(WHEEL)"
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$(WHEEL)" .
	$(BIN)/python .ci/install_python.py $(NEWEST_PYTHON) "$(WHEEL)/python"
	"$(WHEEL)/python/bin/python" -m venv "$(WHEEL)/venv"
	"$(WHEEL)/venv/bin/pip" install --quiet --no-compile "$(WHEEL)"/*.whl
	mkdir "$(WHEEL)/empty"
	cd "$(WHEEL)/empty" && ../venv/bin/lanner demo
	"$(WHEEL)/venv/bin/pip" install --quiet --no-compile pytest pytest-timeout hypothesis
	"$(WHEEL)/venv/bin/pytest" --quiet $(VIDEO_TESTS)

verilog: .venv/base
	for core in neue sapphire system; do $(BIN)/lanner generate $$core -o build/$$core || exit; done

verify: demo
	$(BIN)/lanner verify build/demo/tree.lanner build/demo/images
	$(BIN)/lanner verify build/demo/filter.lanner build/demo/images

regress: .venv/dev
	$(BIN)/lanner regress --output build/regress
	$(BIN)/pytest --quiet --numprocesses auto --timeout 7200 -m long

LIBERTY ?= $(SHARED)/tech/nangate45_typ.lib.gz
synth: .venv/dev
	for core in neue sapphire; do \
	  $(BIN)/lanner synth $$core --target asic --liberty "$(LIBERTY)" -o build/synth/$$core || exit; done

# A RISC-V SoC, simulated or for a board. For your own model: `make soc MODEL=mine.lanner DATA=photos`.
MODEL := cifar10-small
DATA :=
soc: .venv/soc
	@$(BIN)/lanner soc "$(MODEL)" $(if $(DATA),"$(DATA)") -o build/soc || { echo FAIL; exit 1; }

bitstream: .venv/soc .venv/synth
	$(BIN)/lanner bitstream "$(MODEL)" -o build/bitstream

# Each writes its tables into the manual; `make bench-falcon` runs one. See docs/benchmarks.md.
BENCHMARKS := always_on coverage_rtl exploring falcon features filtering merging mutation \
  networks neue papers sapphire sapphire_core sapphire_front soak speed synthesis system verification
bench: $(addprefix bench-,$(BENCHMARKS))

bench-%: .venv/dev
	$(BIN)/python -m bench.$* "$(SHARED)" build/bench

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/soc .venv/synth: .venv/%: .venv/base
	$(PIP) --editable '.[$*]'
	touch $@

.venv/dev: .venv/base
	$(PIP) --editable '.[cluster,conv,soc,synth,dev]'
	touch $@ .venv/soc .venv/synth
