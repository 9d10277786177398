//go:build peers

package main

import (
	"testing"
	"time"

	"github.com/zkdocent/docent/zktest"
)

// The driver's lock needs a real server and short sessions, which a busy machine can starve. The run
// ends at the violation, so the fault lasts no longer than it must.
func TestCatchesTheDriversLock(t *testing.T) {
	p := plan{
		cluster: soundCluster{connect: zktest.Chroot(t)}, timeout: time.Second, out: t.Output(), evidence: t.TempDir(),
		waves: []wave{{{kind: outage, lasts: patience}}}, workloads: []workload{driverLockWorkload},
	}
	requireCaught(t, p, "zk.Lock.html", "last seen holding")
}
