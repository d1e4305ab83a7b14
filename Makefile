UV_VERSION := 0.13.15
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro setup test test-all lint docs benchmarks tensorboard fresh

repro: setup ## Run the pipeline
	.venv/bin/dvc repro

# This file marks a finished install. Each extra has its own, so that asking for one installs it even after an
# earlier `make`.
SYNCED := .venv/.synced$(if $(EXTRA),-$(EXTRA))

setup: $(SYNCED) ## Only install; EXTRA=cuda adds GPU support

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv==$(UV_VERSION)

$(SYNCED): pyproject.toml uv.lock | .uv/bin/uv
	.uv/bin/uv sync --locked --inexact $(if $(EXTRA),--extra $(EXTRA))
	touch $@

test: setup ## The quick tests, with one tiny run through DVC
	.venv/bin/pytest -n 2 --dist worksteal -m "not slow"

test-all: setup ## Also every recipe, installation, interruption and several workers
	.venv/bin/pytest -n 2 --dist worksteal

lint: setup docs ## Check the style, the types, the layers' imports and the manual
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

docs: setup ## Build the manual into site/; a broken link is an error
	.venv/bin/mkdocs build

benchmarks: setup ## Print the tables of docs/benchmarks.md; DATA holds the real samples, TEACHER is an export of raft-sintel
	.venv/bin/python -m benchmarks $(or $(DATA),../shared/data) --teacher $(TEACHER) $(if $(PEER),--peer $(PEER))

tensorboard: setup ## Show the finished run and any that are going
	@# Those two switches stop TensorFlow's start-up messages.
	TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 \
	  .venv/bin/tensorboard --host localhost --logdir_spec finished:outputs/logs,running:work

fresh: ## Forget interrupted runs, so that the next one starts at step 0
	rm -rf work
