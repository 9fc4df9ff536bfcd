# Haruspex and the programs that it builds use the same flags, so they share compiled packages.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath '-gcflags=all=-dwarf=false -c=1' $(GOFLAGS)
# The compiler is quicker if it collects garbage less often.
QUICK := GOGC=600 GOMEMLIMIT=1536MiB

HARUSPEX := bin/haruspex
GOLANGCI_LINT := bin/tools/golangci-lint-v2.15.0
ACTIONLINT := bin/tools/actionlint-v1.7.12
COSIGN := bin/tools/cosign-v3.1.1

# Extra flags for `haruspex run` or `selftest`.
ARGS ?=

# What `make dist` builds.
VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: conformance build setup test lint lint-workflows fuzz selftest integration bench docs record dist clean help
.PHONY: e2e e2e-ai e2e-chaos e2e-cilium e2e-egress e2e-foreign e2e-hosts e2e-install e2e-multicluster e2e-resilience
.PHONY: e2e-serving e2e-signing e2e-vm gpu-probe gpu-cluster libcuda
.NOTPARALLEL:

conformance: setup ## Create a cluster, try the core claims, sign a report, delete the cluster
	$(HARUSPEX) run $(value ARGS)

build: ## Build bin/haruspex
	$(QUICK) go build -buildvcs=auto -o $(HARUSPEX) ./cmd/haruspex

setup: build ## Install the host packages that are missing, saying so first
	@hack/setup.sh $(HARUSPEX)

test: $(COSIGN) ## Run the unit tests; no container engine is needed
	HARUSPEX_TEST_COSIGN=$(abspath $(COSIGN)) $(QUICK) go test ./...

lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint on all code
	$(QUICK) go vet -tags integration ./...
	$(GOLANGCI_LINT) run
	go mod tidy -diff

e2e: setup ## Run the core profile on a real cluster, verify its report, and run the examples in the docs
	hack/e2e.sh $(HARUSPEX) --profile=core docs/check-policy.md docs/check-userns.md docs/check-egress.md

e2e-serving: setup ## The same for the autoscale and gateway claims; then check routes
	hack/e2e.sh $(HARUSPEX) --focus='^(autoscale|gateway)/' docs/check-routes.md
	go test -tags integration -count=1 -timeout 30m -v -run '^TestRoutes' ./test/integration

e2e-ai: setup ## The same for the ai profile; then the sabotages of its own claims
	hack/e2e.sh $(HARUSPEX) --profile=ai
	$(HARUSPEX) selftest --focus='^ai/' --kind-config kind-configs/single-node.yaml

e2e-chaos: setup ## The same for the chaos profile; then every fault, and killed runs
	hack/e2e.sh $(HARUSPEX) --profile=chaos
	go test -tags integration -count=1 -timeout 60m -v -run '^TestChaos' ./test/integration

e2e-cilium: setup ## Run the network claims and their sabotages on Cilium, and check that the host is left as it was
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) go test -tags integration -count=1 -timeout 90m -v -run '^TestCilium' ./test/integration
	$(HARUSPEX) selftest --network cilium --kind-config kind-configs/cilium.yaml --focus '^(egress|sandbox)/'

e2e-egress: setup ## Break a right set of network policies in many ways, and see that check egress catches each
	go test -tags integration -count=1 -timeout 30m -v -run '^TestEgress' ./test/integration

e2e-foreign: setup ## Treat a cluster as somebody else's: locked down, behind proxies, with a private registry
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) go test -tags integration -count=1 -timeout 60m -v -run '^TestForeign' ./test/integration

e2e-multicluster: setup ## Join two clusters: the multicluster claims and their sabotages, as a user's clusters too, and killed runs
	$(HARUSPEX) selftest --focus='^multicluster/' --network cilium --kind-config kind-configs/single-node.yaml
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) go test -tags integration -count=1 -timeout 90m -v -run '^TestMulticluster' ./test/integration

e2e-resilience: setup ## Put the example service, sound and broken, through game days; then as somebody else's
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) go test -tags integration -count=1 -timeout 90m -v -run '^TestResilience' ./test/integration

e2e-hosts: setup ## Run the core profile as a CI job would: Docker-in-Docker, pulled images, a proxy, no C compiler
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) go test -tags integration -count=1 -timeout 60m -v -run '^TestHosts' ./test/integration

e2e-signing: build $(COSIGN) ## Sign with Sigstore's own servers on loopback, and verify with stock cosign too
	$(QUICK) go build -C test/sigstore/servers -o $(abspath bin/tools/sigstore)/ tool ./logs
	HARUSPEX_TEST_PROGRAM=$(abspath $(HARUSPEX)) HARUSPEX_TEST_COSIGN=$(abspath $(COSIGN)) HARUSPEX_TEST_SIGSTORE=$(abspath bin/tools/sigstore) \
		go test -tags integration -count=1 -timeout 30m -v ./test/sigstore

e2e-vm: setup ## Run in a virtual machine with Docker and cgroup v2: make e2e-vm ARGS='--focus ^userns/' [KVM=1] [SELINUX=1]
	hack/vm.sh $(HARUSPEX) $(value ARGS)

selftest: setup ## Break a cluster on purpose and check that the claims notice
	$(HARUSPEX) selftest $(value ARGS)

integration: setup ## Test the runner itself on real clusters: Ctrl-C, hangs, the network, pulling
	go test -tags integration -count=1 -timeout 30m -v -skip '^Test(Chaos|Cilium|Egress|Foreign|Hosts|Multicluster|Resilience|Routes)' ./test/integration

# The checks are measured with no engine, so nothing is installed for them alone.
bench: $(if $(filter-out checks,$(or $(value ARGS),all)),setup,build) ## Measure the product against its targets, or some of them: make bench ARGS='core ready'
	go run ./hack/tools/bench $(HARUSPEX) $(value ARGS)

libcuda: ## Compile the GPU emulator's library again, after a change to its source
	hack/libcuda.sh

gpu-probe: ## Try this host's first GPU, with no cluster
	$(QUICK) go build -o bin/gpuprobe ./fixtures/gpuprobe
	bin/gpuprobe

gpu-cluster: setup ## Keep a cluster, haruspex-gpu, that has this host's GPUs and HAMi
	HARUSPEX_ENGINE=docker $(HARUSPEX) cluster up haruspex-gpu --kind-config kind-configs/gpu.yaml
	hack/hami.sh haruspex-gpu

dist: ## Build the release's archives, container images and checksums in dist/
	rm -rf dist
	go run ./hack/tools/dist dist $(VERSION) $(PLATFORMS)

e2e-install: PLATFORMS = linux/$(shell go env GOARCH)
e2e-install: setup dist ## Install with go install, into another module and from an archive, and run the core profile
	hack/install-test.sh dist/*.tar.gz $(value ARGS)

docs: ## Write the claim catalogue and the command reference
	go test ./cmd/haruspex -run '^TestGeneratedDocs' -update

lint-workflows: $(ACTIONLINT) ## Check the GitHub workflows
	$(ACTIONLINT)

fuzz: ## Fuzz the reader of reports
	go test ./reports -run '^$$' -fuzz FuzzSignedFiles -fuzztime 1m -fuzzminimizetime 1x

record: build ## Copy a report's evidence into the suites' test data: make record REPORT=DIR
	hack/record.sh $(HARUSPEX) "$(REPORT)"

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 16

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) $(QUICK) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(lastword $(subst -, ,$@))
	mv $(@D)/golangci-lint $@

$(COSIGN):
	GOBIN=$(abspath $(@D)) $(QUICK) go install github.com/sigstore/cosign/v3/cmd/cosign@$(lastword $(subst -, ,$@))
	mv $(@D)/cosign $@

$(ACTIONLINT):
	GOBIN=$(abspath $(@D)) $(QUICK) go install github.com/rhysd/actionlint/cmd/actionlint@$(lastword $(subst -, ,$@))
	mv $(@D)/actionlint $@
