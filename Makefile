PYTHON ?= python3
# The stages run `python`, which must be the environment's.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/dvc repro
	@echo && cat report/scores.md

test: .venv/installed
	.venv/bin/python -m pytest -q

# mypy knows nothing of package-dir, so it is shown the checkout under the name `lat`.
lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	mkdir -p .venv/typed && ln -sfn "$(CURDIR)" .venv/typed/lat
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml \
		-p lat.lat -p lat.models -p lat.pipeline -p lat.stages -p lat.benchmarks

.venv/installed: pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[dev,yolo]"
	touch $@
