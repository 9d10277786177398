package lock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

func TestWaitThatRunsOutBehindAHolderSaysSo(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for name, l := range map[string]locker{
		"mutex":     lock.New(c, "/mutex"),
		"multi":     lock.NewMulti(c, []string{"/a", "/b"}),
		"semaphore": lock.NewSemaphore(c, "/semaphore", 1),
	} {
		defer acquire(ctx, t, l).Release()
		// On a slow machine the time can run out before the waiter has seen the holder.
		testkit.Eventually(t, func(collect *assert.CollectT) {
			_, err := l.Acquire(testkit.Timeout(t, 200*time.Millisecond))
			assert.ErrorIs(collect, err, context.DeadlineExceeded, name)
			assert.ErrorIs(collect, err, lock.ErrHeld, name)
			assert.NotErrorIs(collect, err, lock.ErrOutOfOrder, name)
		})
	}
}

func TestWaitThatRunsOutWithNoServerBlamesNoHolder(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	rig.Proxy.Refuse()
	_, err := lock.New(rig.Client, lockPath).Acquire(testkit.Timeout(t, 100*time.Millisecond))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, lock.ErrHeld)
	rig.Proxy.Heal()
}
