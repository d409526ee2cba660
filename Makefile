PYTHON ?= python3
JOBS ?= 2
export PATH := $(CURDIR)/.venv/bin:$(PATH)
ENV := .venv/.installed

.PHONY: env reproduce quick test sweep experiments targets bench

env: $(ENV)

$(ENV): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[cluster,dev]"
	touch $@

reproduce: $(ENV)
	dvc repro

quick: $(ENV)
	python -m stages.quick quick
	cd quick && export DVC_NO_ANALYTICS=1 && \
		{ test -d .dvc || dvc init --no-scm --quiet; } && dvc repro
	@echo "The reduced report is quick/reports/README.md"

test: $(ENV)
	ruff check .
	ruff format --check .
	mypy
	OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist worksteal

# Runs the queued experiments JOBS at a time, and shares the cores out among them. An idle
# worker can outlive the queue, so it must not hold this command's output open.
sweep: $(ENV)
	OMP_NUM_THREADS=$$(python -c "import os; print(max(1, os.cpu_count() // $(JOBS)))") \
		dvc queue start --jobs $(JOBS) < /dev/null > .dvc/tmp/sweep.log 2>&1
	@echo "Started. Follow it with 'dvc queue status', and end it with 'dvc queue stop'."

experiments: $(ENV)
	python -m stages.experiments $(ONLY) $(CLUSTER)

targets: $(ENV)
	python -m benchmarks.accuracy $(ONLY)

bench: $(ENV)
	python -m benchmarks.speed $(ONLY)
