GOLANGCI_LINT = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Most tests wait for timeouts and not for the processor, so many run at once.
TEST = go test -race -parallel 16

.PHONY: test demo lint zookeeper curator

test: curator
	$(TEST) ./...

# make demo SERVERS=zk1:2181,zk2:2181 uses your own servers, and causes no faults.
demo: $(if $(value SERVERS),,zookeeper)
	go run ./examples/demo -servers "$$DEMO_SERVERS"
demo: export DEMO_SERVERS := $(value SERVERS)

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run ./...

zookeeper:
	@sh scripts/install-zookeeper.sh

curator:
	@sh scripts/install-zookeeper.sh curator
