# Every target sets up what it needs, in .venv/ and build/.

PYTHON ?= python3
FUZZ_ROUNDS ?= 30

PLATFORM := manylinux_2_28_x86_64
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

PACKAGES := kernel executor resolver valueprint
SOURCES := $(shell find $(PACKAGES) frontend kernelspec cmake -name __pycache__ -prune -o -print)
CXX_SOURCES := $(filter %.cpp %.h %.hpp,$(SOURCES))
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
PYTEST := $(BIN)/python -P -m pytest --numprocesses=logical --maxprocesses=4 --dist=worksteal

.PHONY: lab demo test lint format fuzz bench wheel sdist debian-packages clean

lab: .venv/livecxx .venv/lab.tools
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) notebooks/tour.ipynb

demo: .venv/livecxx .venv/lab.tools
	$(BIN)/python -P notebooks/show.py notebooks/tour.ipynb

test: lint debian-packages .venv/livecxx
	$(PYTEST) $(TESTS)

lint: .venv/test.tools build/links
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/python frontend/check_layers.py frontend
	$(BIN)/mypy
	PYTHONPATH=build/links $(BIN)/lint-imports

format: .venv/test.tools
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CXX_SOURCES)

fuzz: debian-packages .venv/livecxx .venv/test.tools
	LIVECXX_FUZZ_ROUNDS=$(FUZZ_ROUNDS) $(PYTEST) --timeout=0 $$(grep -rl FUZZ_ROUNDS tests --include='test_*.py')

bench: .venv/livecxx .venv/test.tools
	tests/install-debian-packages libboost-dev libcgal-dev
	$(BIN)/python -m benchmarks $(TOPIC)

wheel: build/wheel

sdist: .venv/build.tools
	$(BIN)/python -m build --no-isolation --sdist

debian-packages:
	tests/install-debian-packages

clean:
	rm -rf .venv build dist

.venv/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("livecxx needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) install 'pip>=25.1'
	touch $@

.venv/%.tools: pyproject.toml | .venv/pip
	$(PIP) install --group $*
	touch $@

# With no isolation CMake finds the same tools each time, and rebuilds only what changed.
build/wheel: $(SOURCES) CMakeLists.txt .venv/build.tools
	rm -f dist/*.whl
	$(BIN)/python -m build --no-isolation --wheel -Cbuild-dir=build/cmake -Cwheel.tags=py3-none-$(PLATFORM)
	$(BIN)/auditwheel show --json dist/*.whl | grep -E '"overall_tag": "manylinux_2_(17|2[0-8])_'
	touch $@

# The tests run against what a user installs.
.venv/livecxx: build/wheel
	$(PIP) install --force-reinstall --no-deps dist/*.whl
	$(PIP) install "$$(echo dist/*.whl)[draw,plot,python]"
	touch $@

# The packages under their import names, for the checkers.
build/links: Makefile
	rm -rf $@
	mkdir -p $@/livecxx
	ln -s ../../../cmake/package.py $@/livecxx/__init__.py
	ln -s $(addprefix ../../../,$(PACKAGES)) $@/livecxx
