package testkit

import (
	"os"
	"testing"

	"go.uber.org/goleak"
)

// Main runs the tests of a package, and fails if they leave a goroutine behind.
//
// Without the build tag "zookeeper", it has zktest.Chroot use the server in memory, so that
// "go test ./..." needs nothing but Go. Servers that the environment names come first.
func Main(m *testing.M) {
	const servers = "ZKTEST_SERVERS"
	if !realServers && os.Getenv(servers) == "" {
		if err := os.Setenv(servers, "memory"); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}
