PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
ARGS ?=
# `make history` records the listed commits and RANGE. `make compare` sets NEW against OLD, and fails if an error is
# ERROR_FACTOR times as bad, or any other result FACTOR times.
RANGE ?= HEAD
OLD ?= HEAD~1
NEW ?= HEAD
FACTOR ?= 1.25
ERROR_FACTOR ?= 1.01
PAPERS ?= kasai2018 ang2019 brunet2004

.PHONY: figures real-data sensitivity step-and-scale further-papers leaderboard qp-leaderboard model-leaderboard test lint peers costs large million reading kernels
.PHONY: first_call many_columns corpora published terms tuner pages history compare check-suite

figures: .venv/.base
	$(BIN)/replicate figures $(or $(ARGS),--jobs 2)

real-data: .venv/.base
	$(BIN)/replicate figures --humidity china-cswd $(or $(ARGS),--out figures/real-data --jobs 2)

pages: .venv/.base
	$(BIN)/replicate pages --dir figures/real-data
	$(BIN)/replicate pages --dir figures

sensitivity: .venv/.base
	$(BIN)/replicate figures --paper replication/papers/shi2021/sensitivity $(or $(ARGS),--out figures/sensitivity --jobs 2)

step-and-scale: .venv/.base
	$(BIN)/replicate figures --paper replication/papers/shi2021/step_and_scale $(or $(ARGS),--out figures/step-and-scale --jobs 2)

further-papers: .venv/.base
	for paper in $(PAPERS); do \
		$(BIN)/replicate figures --paper replication/papers/$$paper $(or $(ARGS),--out figures/$$paper --jobs 2) || exit; \
	done

published: .venv/.dev
	$(BIN)/replicate run replication/papers/cai2011/study.toml --out figures/cai2011/tables --jobs 2
	$(MAKE) further-papers PAPERS="cai2011 gaujoux2010"

leaderboard: .venv/.peers
	$(BIN)/replicate run benchmarks/leaderboard.toml $(or $(ARGS),--out figures/leaderboard --jobs 2)

qp-leaderboard: .venv/.peers
	$(BIN)/replicate run benchmarks/qp-leaderboard.toml $(or $(ARGS),--out figures/qp-leaderboard --jobs 2)

model-leaderboard: .venv/.peers
	$(BIN)/replicate run benchmarks/model-leaderboard.toml $(or $(ARGS),--out figures/model-leaderboard --jobs 2)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

.PHONY: docs
docs: .venv/.docs
	rm -rf build/site
	$(BIN)/python docs/site/build.py
	@echo Open build/site/index.html.

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The C library is told to keep freed memory. Where fresh pages are dear, as on some virtual machines, a peer that makes
# many large temporary arrays would otherwise be charged up to five times its due.
peers: export MALLOC_MMAP_MAX_ := 0
peers: export MALLOC_TRIM_THRESHOLD_ := 4000000000
peers: .venv/.peers results/digits.npy
	$(BIN)/replicate run benchmarks/races/nmf.toml --out figures/races/nmf $(ARGS)
	$(BIN)/replicate run benchmarks/races/nmf-peers.toml --out results/peers/nmf-peers $(ARGS)
	$(BIN)/replicate run benchmarks/races/losses.toml --out figures/races/losses $(ARGS)
	$(BIN)/replicate run benchmarks/races/qp.toml --out figures/races/qp $(ARGS)
	$(BIN)/replicate run benchmarks/races/sparse-qp.toml --out figures/races/sparse-qp $(ARGS)
	$(BIN)/python -m benchmarks.least_squares
	$(BIN)/python -m benchmarks.applied_qp
	$(BIN)/python -m benchmarks.weighing
	$(BIN)/python -m benchmarks.calls

results/digits.npy: | .venv/.peers
	mkdir -p results
	$(BIN)/python -c "import numpy, sklearn.datasets as sets; numpy.save('$@', sets.load_digits().data.T)"

costs large million reading terms tuner first_call many_columns corpora: .venv/.dev
	$(BIN)/python -m benchmarks.$@

kernels: .venv/.dev
	$(BIN)/pytest tests/kernels/test_speed.py --benchmark-enable --benchmark-autosave $(ARGS)

history: .venv/.dev
	$(BIN)/python -m benchmarks.tracking record --commits '$(RANGE)' $(if $(MACHINE),--machine '$(MACHINE)') $(ARGS)

compare: .venv/.dev
	$(BIN)/python -m benchmarks.tracking compare '$(OLD)' '$(NEW)' --factor $(FACTOR) --error-factor $(ERROR_FACTOR) $(ARGS)

check-suite: .venv/.dev
	$(BIN)/python -m benchmarks.tracking check

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) -e '.[dev,sklearn,dask,formats]'
	@touch $@

.venv/.docs: .venv/.base
	$(INSTALL) -e '.[docs]'
	@touch $@

.venv/.peers: .venv/.base
	$(INSTALL) -e '.[peers]'
	@touch $@
