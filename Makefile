LLAMAQUAL_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/llamaqual-dev
# Tests run in their packages' folders, so they need the full path.
override LLAMAQUAL_TOOLS := $(if $(filter /%,$(firstword $(LLAMAQUAL_TOOLS))),,$(CURDIR)/)$(LLAMAQUAL_TOOLS)
export LLAMAQUAL_TOOLS

# go-nvml binds functions that NVIDIA's header calls deprecated.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

# One package at a time: engines that compete for cores spoil each other's timings.
GO_TEST = PATH="$$PATH:$$LLAMAQUAL_TOOLS/vulkan-tools/bin:$$LLAMAQUAL_TOOLS/sqlite/bin" go test -p 1

.PHONY: help build demo demo-fault picture test test-real test-long test-build test-gpu test-slurm test-podman test-wine bench fuzz dist lint test-tools test-models

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/llamaqual
	go build -o bin/llamaqual ./cmd/llamaqual

demo: build ## Qualify a real llama.cpp build; LLAMA=/path uses your own
	@LLAMA="$(LLAMA)" .ci/demo

demo-fault: build ## Catch a real fault: build 9222 on Mesa 26
	@.ci/demo-fault

picture: build ## Redraw the README's picture from a real run
	@.ci/picture

# Outside cmd, only the tests of bench take long, and they mostly sleep, so the others can run beside them.
test: test-tools ## Run the tests on real engines
	$(GO_TEST) -p 2 $$(go list ./... | grep -v '/cmd/llamaqual$$')
	$(GO_TEST) -timeout 30m ./cmd/llamaqual

test-real: test-tools test-models ## Run the tests that need trained models
	$(GO_TEST) -timeout 1h -tags real -run ^TestReal ./...

test-long: test-tools test-models ## Run the long campaigns
	$(GO_TEST) -timeout 6h -tags real,long -run ^TestLong ./...

GIVEN_BUILD = LLAMAQUAL_TEST_BUILD="$$(realpath "$(or $(LLAMA),$(error Name a build, as in: make $@ LLAMA=/path/to/build))")" && export LLAMAQUAL_TEST_BUILD

test-build: ## Check what llamaqual assumes of llama.cpp against the build at LLAMA=/path
	@$(GIVEN_BUILD) && go test -count 1 -v -run ^TestContract ./engine

test-gpu: ## The same on a GPU, with the drift of each built-in model
	@$(GIVEN_BUILD) && LLAMAQUAL_TEST_GPU=1 go test -p 1 -count 1 -v -timeout 2h -tags gpu -run '^Test(Contract|HealthyDrift)' ./engine ./bench

test-slurm: build ## Run the Slurm example on a one-node Slurm (needs root)
	@.ci/install b9222
	.ci/test-slurm

test-podman: test-tools ## Run a build from an image, in real podman
	@.ci/install podman
	$(GO_TEST) -tags real -run ^TestPodman ./cmd/llamaqual

test-wine: ## Run the Windows program under Wine (needs wine and mingw-w64)
	$(GO_TEST) -tags wine -run Wine ./cmd/llamaqual

bench: test-tools test-models ## Measure speed and wall time beside llama-bench and llama-batched-bench, and a first selftest; run nothing else meanwhile
	$(GO_TEST) -timeout 4h -tags real -run '^$$' -bench Versus -benchtime $(or $(ROUNDS),4)x ./cmd/llamaqual

fuzz: test-tools ## Fuzz each parser for FUZZTIME (default 30s)
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzzminimizetime 1s -fuzztime $(or $(FUZZTIME),30s) "$$(dirname "$$file")" || exit; done

dist: ## Build the archives and packages into dist/
	@.ci/install goreleaser
	"$$LLAMAQUAL_TOOLS/goreleaser/bin/goreleaser" release --snapshot --clean

lint: ## Lint the Go code, its tests, the scripts and the example workflow
	@.ci/install lint shellcheck actionlint
	"$$LLAMAQUAL_TOOLS/lint/bin/golangci-lint" run --allow-parallel-runners --build-tags real,long,wine,gpu ./...
	"$$LLAMAQUAL_TOOLS/shellcheck/bin/shellcheck" .ci/* docs/examples/*.sbatch
	"$$LLAMAQUAL_TOOLS/actionlint/bin/actionlint" -shellcheck "$$LLAMAQUAL_TOOLS/shellcheck/bin/shellcheck" docs/examples/*.yml

test-tools:
	@command -v gcc >/dev/null || { echo "The tests need gcc. On Debian or Ubuntu: apt install gcc libc6-dev" >&2; exit 2; }
	@.ci/install b5649 b7327 b9222 mesa26 vulkan-tools sqlite

test-models:
	@.ci/install b8224 smollm2 distilgpt2 smolvlm minilm marco
