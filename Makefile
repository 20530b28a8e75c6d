# Each target sets up .venv by itself. All it takes is git, make and Python 3.10 or later.
PYTHON ?= python3
PYTEST_ARGS ?= -n auto --maxprocesses 4
SHELL_SCRIPTS = .ci/run $(shell git ls-files 'tests/testbed/*.sh' 'docker_cfg/*.sh') wbsweep/targets/docker/start.sh

# Trials use the active environment, so make that ours.
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)
unexport CONDA_PREFIX

.PHONY: demo test lint bench

demo: .venv/.installed
	cd configurations && ../.venv/bin/wbsweep -s sweep.yaml -d train.yaml --target local --wandb-key none --yes

test: .venv/.installed-test
	.venv/bin/pytest $(PYTEST_ARGS)

lint: .venv/.installed-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	shellcheck --external-sources $(SHELL_SCRIPTS)

bench: .venv/.installed-bench
	.venv/bin/python -m benchmarks $(BENCH_ARGS)

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@ .venv/.installed
