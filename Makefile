# Every target does its own set-up. Go is all that build and demo need.

export CGO_ENABLED := 0

PYTHON ?= python3
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint
LAB_PATH := bench/offline:bench/size:bench/onnx

.PHONY: build runtime demo test lint lint-go lint-python bench-onnx bench-generated rules test-exporters clean
.PHONY: bench-nn bench-online bench-cluster bench-env bench-size bench-builds bench-firmware test-csmith test-avx512 lint-kernels proto lint-proto
.PHONY: bench-xflowrl examples bench-offline bench-transfer bench-design policies bench-python soak-python
.PHONY: docs test-docs test-python test-compat test-gym-versions dist wheel test-install test-emulated

build:
	go build -o bin/burnish ./cmd/burnish
	@ln -sf burnish bin/burnish-cc && ln -sf burnish bin/burnish-c++

# Downloads ONNX Runtime unless one is found.
runtime: build
	@bin/burnish doctor onnx >/dev/null 2>&1 || bin/burnish setup

demo: runtime
	@mkdir -p build
	bin/burnish optimize zoo:shufflenetv2 --budget 20s -o build/shufflenetv2.opt.onnx --report build/shufflenetv2.html
	@echo "The report is build/shufflenetv2.html"

# TOOLS=--strict fails where a compiler or tool cannot be installed. go vet is part of lint.
test: runtime .venv/installed
	clangs=$$(scripts/test-tools $(TOOLS)) && BURNISH_TEST_CLANGS="$${BURNISH_TEST_CLANGS:-$$clangs}" go test -vet=off $(ARGS) ./...
	$(MAKE) -j2 test-python test-compat ARGS=

# ARGS goes to pytest, as in ARGS="-k optimize".
test-python: build .venv/installed
	.venv/bin/pytest -q $(ARGS)

# The drop-in for CompilerGym, on the last gym and then on each since 0.21.
test-compat: build .tools/compat/installed
	.tools/compat/bin/pytest -q python/compat/tests $(ARGS)

test-gym-versions: build .tools/compat/installed
	python/compat/tests/gym-versions .tools/compat

# A release, in build/dist. PLATFORMS picks some, as in PLATFORMS="host windows/amd64".
dist: build .venv/installed
	.venv/bin/python python/packaging/dist.py --burnish bin/burnish --output build/dist $(PLATFORMS)

wheel:
	$(MAKE) dist PLATFORMS=host

# Installs in empty homes, from the release's files and from git, which sees only what is committed.
test-install: dist
	.venv/bin/pytest -q python/packaging/tests $(ARGS)

# Runs the release for Windows under Wine, and for ARM64 under QEMU. docs/install.md names what it needs.
test-emulated: dist
	.venv/bin/pytest -q python/packaging/tests/emulated.py $(ARGS)

# Runs the code blocks of the README and docs/. ARGS goes to go test, as in ARGS="-run /guides -v".
test-docs: runtime .venv/installed .tools/compat/installed
	scripts/test-tools $(TOOLS) >/dev/null
	go test ./internal/doctest -count 1 -timeout 30m -burnish "$(CURDIR)/bin/burnish" $(ARGS)

# Writes the parts of the manual that are generated.
docs:
	go test ./internal/experiment -run Manual -update
	go test ./internal/cli -run ManualListsEvery -update-reference
	go test ./internal/doctest -run Picture -update

# They run on the checkout's packages, and each fails if its result is wrong.
examples: export PYTHONPATH := python/src:python/compat/src
examples: export BURNISH_HOME := $(CURDIR)/build/examples
examples: build .venv/installed .tools/compat/installed .tools/learn/installed
	go build -o build/ ./examples/chain
	.tools/compat/bin/python examples/walkthrough.py >build/walkthrough.txt && tail -n 7 build/walkthrough.txt
	.venv/bin/python examples/chain/play.py build/chain
	.tools/learn/bin/python examples/maskable_ppo.py

lint: lint-go lint-proto lint-kernels lint-python

lint-go: $(LINT)
	go vet ./...
	$(LINT) run

# Run this after a change to proto/, and commit what it writes.
proto: .tools/proto/installed
	scripts/generate-proto

lint-proto: .tools/proto/installed
	rm -rf build/proto && scripts/generate-proto build/proto
	@cd build/proto && for f in $$(find . -type f); do cmp $$f ../../$$f || { echo "run: make proto"; exit 1; }; done

# The assembly must be what its generator, a module of its own, writes.
lint-kernels:
	go vet -C internal/nn/kernel/gen .
	@mkdir -p build/kernels
	go run -C internal/nn/kernel/gen . -dir "$(CURDIR)/build/kernels"
	@for f in build/kernels/*; do cmp $$f internal/nn/kernel/$${f##*/} || { echo "run: go generate ./internal/nn/kernel"; exit 1; }; done

# Without torch its types are unknown here; test-exporters checks against them.
lint-python: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/mypy python/src/burnish python/packaging/*.py
	.venv/bin/mypy --platform win32 python/src/burnish
	.venv/bin/mypy --allow-subclassing-any python/compat/src/compiler_gym python/compat/pin.py
	.venv/bin/mypy --strict internal/gym/boot.py internal/gym/adapter.py
	.venv/bin/mypy --config-file bench/pyproject.toml bench/onnx
	.venv/bin/mypy --config-file bench/pyproject.toml bench/size
	.venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports --allow-subclassing-any --no-warn-return-any bench/exporters/networks.py
	.venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports --no-warn-return-any --no-warn-unused-ignores bench/learn/nn
	MYPYPATH=bench/size .venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports bench/learn/online
	MYPYPATH=bench/size .venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports bench/offline
	MYPYPATH=bench/size:bench/onnx .venv/bin/mypy --config-file bench/pyproject.toml bench/xflowrl
	MYPYPATH=$(LAB_PATH) .venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports --allow-subclassing-any bench/policies
	MYPYPATH=bench/policies:$(LAB_PATH) .venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports bench/transfer
	MYPYPATH=bench/policies:$(LAB_PATH) .venv/bin/mypy --config-file bench/pyproject.toml --ignore-missing-imports bench/design
	MYPYPATH=bench/size:python/compat/src .venv/bin/mypy --ignore-missing-imports --follow-imports=silent bench/python examples

bench-onnx: build .venv/installed
	.venv/bin/python bench/onnx/run.py --burnish bin/burnish $(ARGS)

# ARGS=--fire-only times nothing, and ARGS=--resume takes over the results of bench-onnx.
bench-generated: build .venv/installed
	go build -o build/firing ./bench/onnx/firing
	.venv/bin/python bench/onnx/generated.py --burnish bin/burnish $(ARGS)

rules: runtime
	bin/burnish rules generate -o internal/onnx/rules/generated/generated.rules

# ARGS may be --quick, or pick among the stages search, learn, sweeps, steps and time.
bench-xflowrl: build .venv/installed
	go build -o build/xflowrl-runner ./bench/xflowrl/runner
	PYTHONPATH=bench/size:bench/onnx .venv/bin/python bench/xflowrl/run.py $(ARGS)

# ARGS picks among small, mlp, graph, lstm and conv.
bench-nn: .tools/learn/installed
	go build -o build/bench-nn ./bench/learn/nn
	.tools/learn/bin/python bench/learn/nn/run.py --worker build/bench-nn $(ARGS)

# ARGS picks among scores, speed and llvm.
bench-online: build .tools/learn/installed
	PYTHONPATH=bench/size .tools/learn/bin/python bench/learn/online/run.py --burnish bin/burnish $(ARGS)

# ARGS picks among the parts that ARGS=--help lists, and may hold --quick and --work FOLDER.
bench-offline: build .tools/offline/installed
	PYTHONPATH=bench/size .tools/offline/bin/python bench/offline/run.py --burnish bin/burnish $(ARGS)

# Both take ARGS as bench-offline does, and go on where an earlier run has stopped.
bench-transfer: build .venv/installed
	PYTHONPATH=bench/policies:$(LAB_PATH) .venv/bin/python bench/transfer/run.py $(ARGS)

policies: build .venv/installed .tools/policies/installed
	PYTHONPATH=$(LAB_PATH) .venv/bin/python bench/policies/run.py $(ARGS)

# It takes ARGS as bench-offline does, and reads ../shared. Delete build/bench-design to measure a new binary.
bench-design: build .tools/design/installed
	PYTHONPATH=bench/policies:$(LAB_PATH) .tools/design/bin/python bench/design/run.py $(ARGS)

# ARGS picks among steps and start, and may hold --compilergym PYTHON. The packages are compiled as pip would.
bench-python: build .venv/installed .tools/compat/installed
	.venv/bin/python -m compileall -q python/src python/compat/src
	go build -o build/ ./bench/python/stepper
	PYTHONPATH=bench/size .venv/bin/python bench/python/run.py --burnish bin/burnish --stepper build/stepper --drop-in .tools/compat/bin/python $(ARGS)

# Five minutes, unless ARGS="--seconds N".
soak-python: build .venv/installed
	go build -o build/ ./bench/python/stepper
	PYTHONPATH=bench/size:python/src .venv/bin/python bench/python/soak.py --burnish bin/burnish --stepper build/stepper $(ARGS)

# ARGS picks among size, faults and simulation, and may hold --quick. It needs iproute2 and network namespaces.
bench-cluster: build
	go run ./bench/cluster $(ARGS)

# ARGS picks among step, search, soak and csmith, as in ARGS="-n 30 csmith".
bench-env:
	go run ./bench/env $(ARGS)

# These install Debian's packages, and fetch Debian's sources into build/sources.
bench-size: build
	$(PYTHON) bench/size/objects.py $(ARGS)

bench-builds: build
	$(PYTHON) bench/size/builds.py $(ARGS)

bench-firmware: build
	$(PYTHON) bench/size/firmware.py $(ARGS)

test-csmith: build
	$(PYTHON) bench/size/csmith.py $(ARGS)

# Emulates a processor that has AVX-512; it names the Debian packages that it needs.
test-avx512:
	scripts/test-avx512

test-exporters: build .tools/exporters/installed
	.tools/exporters/bin/mypy --config-file bench/pyproject.toml bench/exporters
	BURNISH="$(CURDIR)/bin/burnish" .tools/exporters/bin/pytest -p no:cacheprovider bench/exporters $(ARGS)

clean:
	rm -rf bin build .venv .tools

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# It borrows the packages of .tools/learn, since torch takes gigabytes.
.tools/policies/installed: bench/policies/requirements.txt .tools/learn/installed
	$(PYTHON) -m venv $(@D)
	where='import site; print(site.getsitepackages()[0])' && .tools/learn/bin/python -c "$$where" >"$$($(@D)/bin/python -c "$$where")/learn.pth"
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -r $<
	@touch $@

# SCALE-Sim needs NumPy 1.26, and so Python 3.12 or older. Only its part of bench-design asks for this.
.tools/scalesim/installed: bench/design/scalesim-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps -r $<
	@touch $@

.venv/installed: bench/requirements.txt python/requirements.txt
.tools/compat/installed: python/compat/requirements.txt
.tools/design/installed: bench/design/requirements.txt
.tools/exporters/installed: bench/exporters/requirements.txt
.tools/learn/installed: bench/learn/requirements.txt
.tools/offline/installed: bench/offline/requirements.txt
.tools/proto/installed: proto/requirements.txt
.venv/installed .tools/compat/installed .tools/proto/installed .tools/exporters/installed .tools/learn/installed .tools/offline/installed .tools/design/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(addprefix -r ,$^)
	@touch $@
