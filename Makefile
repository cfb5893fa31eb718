# Each target sets up what it needs in .venv, and rebuilds only what has changed. See docs/building.md.

PYTHON ?= python3
VENV ?= .venv
# Other runtimes, as oracles and rivals, and what the speech examples use. Any without a wheel is left out.
PEERS ?= ai-edge-litert onnx onnxruntime huggingface_hub jinja2 soundfile soxr tokenizers

INSTALL := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
SOURCES := pyproject.toml CMakeLists.txt $(sort $(shell find src cmake -type f ! -name '*.pyc' ! -name '*.so'))
# One for each set of flags, since CMake remembers those of an earlier run.
CMAKE_FOLDER := $(VENV)/cmake-$(firstword $(shell echo '$(CC) $(CMAKE_ARGS)' | cksum))
SANITIZED := $(CMAKE_FOLDER)-sanitized
DEMO := src/armnn_py/demo

export PATH := $(abspath $(VENV))/bin:$(PATH)
export ORT_DISABLE_TELEMETRY := 1

# $(call requirements,KEYS): installs the list at those keys of pyproject.toml.
requirements = $(VENV)/bin/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' \
	> $@.txt && $(INSTALL) -r $@.txt

.PHONY: help build demo test test-arm tosa-tools fuzz lint bench microbench dist clean always

help:
	@echo "make demo        build, and classify a sample with the model that ships in the package"
	@echo "make test        run the tests (ARGS are passed to pytest)"
	@echo "make test-arm    cross-build, and test on emulated Arm cores"
	@echo "make tosa-tools  install Arm's TOSA reference model and Vela, for the tests of TOSA export"
	@echo "make fuzz        fuzz a build that has ASan and UBSan"
	@echo "make lint        run ruff and mypy"
	@echo "make bench       race the other runtimes (MODELS='a.tflite b.onnx' for your own)"
	@echo "make microbench  time kernels, whole models and start-up with pytest-benchmark"
	@echo "make dist        build the sdist, and from it the wheel, in dist/"
	@echo "make clean       remove $(VENV) and build/"

build: $(VENV)/package.stamp

demo: build
	$(VENV)/bin/armnn-py --version
	$(VENV)/bin/armnn-py run $(DEMO)/model.tflite $(DEMO)/seven.npy --labels $(DEMO)/labels.txt

test: build $(VENV)/extra-test.stamp $(VENV)/peers.stamp $(VENV)/opencl.stamp
	$(VENV)/bin/python -m pytest $(ARGS)

test-arm: build
	$(VENV)/bin/python -m scripts.arm $(ARGS)

tosa-tools: $(VENV)/tosa-tools.stamp

# Python itself leaks at exit, and a failed allocation must be a MemoryError.
fuzz: $(SANITIZED)/package.stamp $(VENV)/extra-test.stamp $(VENV)/peers.stamp
	PYTHONPATH=$(SANITIZED)/package LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) OPENBLAS_NUM_THREADS=1 \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 $(VENV)/bin/python -m tests.fuzz $(ARGS)

lint: $(VENV)/dependencies.stamp $(VENV)/extra-lint.stamp
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench: build $(VENV)/peers.stamp $(VENV)/openvino.stamp
	$(VENV)/bin/python -m benchmarks.race $(ARGS) $(MODELS)

microbench: build $(VENV)/extra-test.stamp
	$(VENV)/bin/python -m pytest benchmarks $(ARGS)

dist: $(VENV)/tools.stamp
	$(INSTALL) build
	$(VENV)/bin/python -P -m build --no-isolation

clean:
	rm -rf $(VENV) build

$(VENV)/tools.stamp: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("armnn-py needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	@$(call requirements,["build-system"]["requires"]) 'cmake>=3.26' ninja 'pip>=23.1'
	@touch $@

$(VENV)/dependencies.stamp: $(VENV)/tools.stamp
	@$(call requirements,["project"]["dependencies"])
	@touch $@

$(VENV)/extra-%.stamp: $(VENV)/tools.stamp
	@echo "installing the extra '$*'"
	@$(call requirements,["project"]["optional-dependencies"]["$*"])
	@touch $@

# Dates alone would miss a deleted file or a changed flag.
$(VENV)/recipe.txt: always | $(VENV)/tools.stamp
	@echo '$(CMAKE_FOLDER) $(SOURCES)' > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

$(VENV)/package.stamp: $(SOURCES) $(VENV)/recipe.txt $(VENV)/dependencies.stamp
	@echo "building armnn-py (a few minutes the first time)"
	@$(INSTALL) --no-build-isolation --no-deps --force-reinstall --config-settings=build-dir=$(CMAKE_FOLDER) .
	@touch $@

$(SANITIZED)/package.stamp: $(SOURCES) $(VENV)/recipe.txt $(VENV)/dependencies.stamp
	@echo "building armnn-py with sanitizers"
	@$(INSTALL) --no-build-isolation --no-deps --upgrade --target=$(@D)/package --config-settings=build-dir=$(@D)/cmake \
		--config-settings=install.strip=false --config-settings=cmake.define.ANN_SANITIZERS=address,undefined .
	@touch $@

$(VENV)/peers.stamp: $(VENV)/dependencies.stamp
	@for peer in $(PEERS); do echo "installing $$peer"; \
		$(INSTALL) --only-binary=:all: $$peer 2>/dev/null || echo "$$peer could not be installed, and is left out"; done
	@touch $@

# Without its dependencies, of which one is numpy and the other reports usage over the network.
$(VENV)/openvino.stamp: $(VENV)/dependencies.stamp
	@$(INSTALL) --only-binary=:all: --no-deps openvino 2>/dev/null || echo "openvino could not be installed, and is left out"
	@touch $@

$(VENV)/opencl.stamp: $(VENV)/dependencies.stamp
	@$(INSTALL) --only-binary=:all: pyopencl 2>/dev/null || echo "pyopencl could not be installed, and is left out"
	@touch $@

# In an environment of their own, since they pin numpy and flatbuffers.
$(VENV)/tosa-tools.stamp: | $(VENV)/tools.stamp
	$(PYTHON) -m venv --without-pip $(VENV)/tosa
	$(VENV)/bin/python -m pip --python $(VENV)/tosa/bin/python install --quiet --disable-pip-version-check \
		--no-compile --only-binary=:all: tosa-tools ethos-u-vela
	@touch $@
