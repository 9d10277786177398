GOLANGCI_LINT = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Only a debugger reads DWARF, and the compiler is faster without it.
NO_DWARF = -gcflags=all=-dwarf=false

# The race detector needs a C compiler on most systems, and some have no detector at all.
RACE = $(shell go build -race $(NO_DWARF) runtime/race runtime/cgo 2>/dev/null && echo -race)
BUILD = $(RACE) $(NO_DWARF)

# Most tests wait for timeouts and not for the processor, so many run at once. The lint target runs vet.
# Collecting garbage less often saves the compiler time. It costs the tests time, because the race
# detector keeps a copy of their whole heap.
GO_TEST = GOGC=400 GORACE=atexit_sleep_ms=0 go test $(BUILD) -exec 'env GOGC=100' -vet=off -p 2 -parallel 16

# With the tag "zookeeper" the tests use real servers. The tag "peers" adds those of "make test-peers".
TEST = $(GO_TEST) -tags zookeeper
TEST_PEERS = $(GO_TEST) -tags zookeeper,peers

# Every build tag of the tests. .golangci.yml has them too.
TAGS = docker,install,model,peers,planted,soak,zookeeper

.PHONY: test test-peers test-install test-docker docker-recipes docker-faults docker-jars chaos simulate planted-bugs model soak fuzz bench demo lint tidy pin check-pins zookeeper curator peers

# The pattern "work" is every module of go.work. The longest package starts first. The tests always
# run, because Go's test cache sees no change to a server, or to a file outside the module. A third package
# at a time uses the processor while two others wait.
test: zookeeper
	@[ -n "$(RACE)" ] || echo "The race detector does not work here, so the tests run without it. Install a C compiler to get it."
	$(TEST) -p 3 -count=1 ./test/integration $$(go list -tags zookeeper -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' work | grep -Ev '/test/(bench|integration)$$')

# The tests that need more than Java and ZooKeeper, or much time, are in the files with the tag "peers".
PEER_FILES = $(shell grep -rl --include='*_test.go' '^//go:build .*peers' .)
PEER_TESTS = $(shell grep -ho '^func Test[[:alnum:]]*' $(PEER_FILES) | cut -d ' ' -f 2 | sort -u | paste -sd '|' -)

# The other clients then run on the server in memory too, which shows what that lacks.
test-peers: peers
	$(TEST_PEERS) -count=1 -run '^($(PEER_TESTS))$$' $(sort $(dir $(PEER_FILES)))
	ZKTEST_SERVERS=memory $(TEST_PEERS) -count=1 -run 'Beside(Curator|Kazoo|TheDriversLock)$$' ./test/integration ./test/command

# Installs HEAD as a user does, from git and from zips, and follows the README and the tutorial with it.
test-install: zookeeper
	$(GO_TEST) -count=1 -tags install ./test/install

# The faults come last and alone, since they harm the servers that the others share.
test-docker: peers
	sh test/docker/with-ensemble.sh $(MAKE) --no-print-directory -j1 docker-recipes docker-faults
	$(MAKE) --no-print-directory docker-jars

# These two run under test/docker/with-ensemble.sh. They leave out what starts its own servers or needs none.
docker-recipes:
	$(TEST) -count=1 -skip 'SASL|Kerberos' $$(go list ./... ./cmd/docent/... | grep -Ev '/zkdocent/docent/(zktest|internal|retry|examples/demo)(/|$$)')
	$(TEST_PEERS) -count=1 -run 'BesideCurator$$' ./test/integration ./test/command

docker-faults:
	$(GO_TEST) -count=1 -v -tags docker -run '^TestDocker' ./test/integration
	$(GO_TEST) -count=1 -v -tags docker -run '^TestDocker' ./test/chaos

# Tests that start servers of their own run here on the image's jars, and so on its version of ZooKeeper.
docker-jars: peers
	set -e; ZOOKEEPER_HOME=$$(sh docker/jars.sh); export ZOOKEEPER_HOME; \
	$(TEST_PEERS) -count=1 -run 'SASL|Kerberos' ./client ./contrib/kerberos ./cmd/docent ./test/integration; \
	$(TEST) -count=1 ./test/conformance; \
	go run $(BUILD) ./test/chaos -duration 30s -seed 102

# make chaos DURATION=10m SEED=7 repeats a schedule of faults. With no SEED it picks one and prints it.
chaos: zookeeper
	go run $(BUILD) ./test/chaos -duration "$$CHAOS_DURATION" -seed "$$CHAOS_SEED"

# The same workloads and checks in virtual time, for DURATION of real time. Each run takes the next seed.
simulate:
	go test -count=1 -v -timeout 0 -run '^TestSimulation$$' ./test/chaos -simulation.length 15m \
		-simulation.duration "$$CHAOS_DURATION" -simulation.seed "$$CHAOS_SEED"

chaos simulate: export CHAOS_DURATION := $(or $(value DURATION),1m)
chaos simulate: export CHAOS_SEED := $(or $(value SEED),0)

# Shows that the simulation can fail.
planted-bugs:
	go test -count=1 -v -timeout 1h -tags planted -run '^TestPlantedBugsAreCaught$$' ./test/chaos

# Checks the lease exhaustively. make model MODELFLAGS=-v also prints the counterexamples.
model:
	@sh scripts/install-zookeeper.sh spin
	go test -count=1 -tags model ./test/model $(MODELFLAGS)

# 100,000 per-key locks and as many cancelled waits.
soak: zookeeper
	go test -count=1 -v -timeout 30m -tags soak -run '^TestSoak' ./test/integration

FUZZTIME = 10s
fuzz:
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[[:alnum:]]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")"; done

bench: curator
	go test -run '^$$' -bench . -benchtime 1x -timeout 1h ./test/bench $(BENCHFLAGS)

# make demo SERVERS=zk1:2181,zk2:2181 uses your own servers, and causes no faults.
demo: $(if $(value SERVERS),,zookeeper)
	go run ./examples/demo $(if $(value SERVERS),-servers "$$DEMO_SERVERS",-ensemble)
demo: export DEMO_SERVERS := $(value SERVERS)

lint:
	sh scripts/modules.sh tidy -diff
	go vet work
	go vet -tags $(TAGS) work
	GOOS=darwin go vet -tags $(TAGS) work
	GOOS=windows go vet ./... ./cmd/docent/... ./contrib/...
	go run $(GOLANGCI_LINT) run $$(go list -m -f '{{.Dir}}/...')

tidy:
	sh scripts/modules.sh tidy

# After you commit a change to the library, run this and commit the result.
pin:
	sh scripts/modules.sh pin

check-pins:
	sh scripts/modules.sh check

zookeeper:
	@sh scripts/install-zookeeper.sh

curator:
	@sh scripts/install-zookeeper.sh curator

peers:
	@sh scripts/install-zookeeper.sh curator kdc promtool
