GOLANGCI_LINT = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Most tests wait for timeouts and not for the processor, so many run at once. The lint target runs vet.
TEST = GORACE=atexit_sleep_ms=0 go test -race -vet=off -p 2 -parallel 16

# contrib is a module of its own, so a zip of this one comes without it.
IN_CONTRIB = $(if $(wildcard contrib/go.mod),cd contrib &&,@echo "contrib is not in this copy, so it is left out." ||)

.PHONY: test pin-contrib test-docker docker-recipes docker-faults chaos soak fuzz bench demo lint zookeeper curator

test: curator
	$(TEST) ./...
	$(IN_CONTRIB) $(TEST) ./...
	$(IN_CONTRIB) sh ../scripts/pin-contrib.sh check

# Run it, and commit the result, when contrib needs a newer commit of the library.
pin-contrib:
	sh scripts/pin-contrib.sh

# The faults come last and alone, since they harm the servers that the others share.
test-docker: curator
	sh docker/with-ensemble.sh $(MAKE) --no-print-directory -j1 docker-recipes docker-faults

# These two run under docker/with-ensemble.sh. They leave out what starts its own servers or needs none.
docker-recipes:
	$(TEST) -count=1 $$(go list ./... | grep -Ev '/docent/(zktest|integration|internal|retry|examples/demo)(/|$$)')
	$(TEST) -count=1 -run 'BesideCurator$$' ./integration

docker-faults:
	$(TEST) -count=1 -v -tags docker -run '^TestDocker' ./integration
	$(TEST) -count=1 -v -tags docker -run '^TestDocker' ./internal/chaos

# make chaos DURATION=10m SEED=7 repeats a schedule of faults. With no SEED it picks one and prints it.
chaos: zookeeper
	go run -race ./internal/chaos -duration "$$CHAOS_DURATION" -seed "$$CHAOS_SEED"
chaos: export CHAOS_DURATION := $(or $(value DURATION),1m)
chaos: export CHAOS_SEED := $(or $(value SEED),0)

# 100,000 per-key locks and as many cancelled waits.
soak: zookeeper
	go test -count=1 -v -timeout 30m -tags soak -run '^TestSoak' ./integration

FUZZTIME = 10s
fuzz:
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[[:alnum:]]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")"; done

# make bench BENCHFLAGS='-chart ../../docs/performance.svg' also draws the chart.
bench: curator
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./integration/bench $(BENCHFLAGS)

# make demo SERVERS=zk1:2181,zk2:2181 uses your own servers, and causes no faults.
demo: $(if $(value SERVERS),,zookeeper)
	go run ./examples/demo -servers "$$DEMO_SERVERS"
demo: export DEMO_SERVERS := $(value SERVERS)

lint:
	go vet -tags docker,soak ./...
	go run $(GOLANGCI_LINT) run ./...
	$(IN_CONTRIB) go vet ./...
	$(IN_CONTRIB) go run $(GOLANGCI_LINT) run ./...

zookeeper:
	@sh scripts/install-zookeeper.sh

curator:
	@sh scripts/install-zookeeper.sh curator
