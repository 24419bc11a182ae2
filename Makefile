PYTHON ?= python3
CONDA ?= $(firstword $(shell which micromamba mamba conda) conda)
# detectron2's two builds rank alike, so a solver might put the CPU one on a GPU machine.
BUILD ?= $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && echo cuda || echo cpu)
# The stages run `python`, which must be the environment's.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint conda test-detectron2 test-tables

demo: .venv/installed
	@test -e .git || git init --quiet
	.venv/bin/dvc repro
	@echo && cat report/scores.md

test: .venv/installed
	OMP_NUM_THREADS=1 .venv/bin/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

test-tables: .venv/installed
	.venv/bin/python -m pytest -q -m tables

conda: .conda/installed

test-detectron2: .conda/installed
	LAT_TEST_DETECTRON2=1 .conda/bin/python -m pytest -q -m detectron2

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy -p lat
	.venv/bin/python tests/check_layers.py

.venv/installed: pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[dev,serve,yolo]"
	touch $@

.conda/installed: environment.yml pyproject.toml
	rm -rf .conda
	sed 's/- detectron2$$/&=*=$(BUILD)*/' environment.yml > .conda.yml
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.conda" --file .conda.yml
	touch $@
