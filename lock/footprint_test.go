package lock_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// This is not parallel, since it measures the whole process.
func TestErrDoesNotAllocate(t *testing.T) {
	hold := acquire(testkit.Context(t), t, lock.NewMulti(zktest.Connect(t, zktest.Chroot(t)), bothPaths))
	assert.Zero(t, testing.AllocsPerRun(10_000, func() { _ = hold.Err() }))
}
