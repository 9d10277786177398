//go:build peers

package integration

import (
	"testing"

	"github.com/zkdocent/docent/internal/test/testkit"
)

// Real sockets hide the progress of a message in their buffers, which those in memory do not.
func TestBusyClientKeepsItsHoldOverRealSockets(t *testing.T) { // alone, as starting JVMs would starve its leases
	for name, load := range busyLoads {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			load(t, newBusyRig(t, testkit.NewRig))
		})
	}
}
