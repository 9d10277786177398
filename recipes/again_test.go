package recipes_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

func TestRepeat(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	passing, final := errors.New("passing"), errors.New("final")
	passes := func(err error) bool { return errors.Is(err, passing) }

	limited := zktest.Connect(t, connect, testkit.NoRetries)
	attempts := 0
	assert.Equal(t, final, again.Repeat(ctx, limited, passes, func() error {
		attempts++
		if attempts < 3 {
			return passing
		}
		return final
	}))

	slow := zktest.Connect(t, connect, client.WithRetry(retry.Constant(time.Hour)))
	fail := func() error { return passing }
	require.ErrorIs(t, again.Repeat(testkit.Timeout(t, 0), slow, passes, fail), context.DeadlineExceeded)
	require.NoError(t, slow.Close())
	require.ErrorIs(t, again.Repeat(ctx, slow, passes, fail), client.ErrClosed)
}

func TestResendRepeatsOnlyAWriteWhoseReplyIsLost(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	create := func() error {
		_, err := rig.Client.Create(ctx, "/dir", nil)
		return err
	}
	rig.Proxy.DropReply(zktest.Is(zktest.OpCreate))
	resent, err := recipes.Resend(ctx, create)
	assert.True(t, resent)
	require.ErrorIs(t, err, client.ErrNodeExists)

	resent, err = recipes.Resend(ctx, create)
	assert.False(t, resent)
	require.ErrorIs(t, err, client.ErrNodeExists)

	resent, err = recipes.Resend(testkit.Timeout(t, 0), func() error { return client.ErrOutcomeUnknown })
	assert.True(t, resent)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, err, client.ErrOutcomeUnknown)
}

func TestRejoinHeedsTheRetryLimitUntilTheStepHasWaited(t *testing.T) {
	t.Parallel()
	for _, waited := range []bool{false, true} {
		ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
		var sessions []*client.Session
		failed := make(chan struct{})
		rejoin := testkit.Go(func() (any, error) {
			return nil, recipes.Rejoin(ctx, rig.Client, func(s *client.Session) (bool, error) {
				sessions = append(sessions, s)
				if len(sessions) > 1 {
					return waited, nil
				}
				defer close(failed)
				rig.Proxy.Refuse()
				testkit.AwaitState(t, rig.Client, client.Suspended)
				return waited, errors.Join(rig.Proxy.ExpireSessions(ctx), client.ErrSessionExpired)
			})
		})
		testkit.Receive(t, failed)
		if !waited {
			require.ErrorIs(t, rejoin.Err(t), client.ErrConnectionLost)
			continue
		}
		rig.Proxy.Heal()
		rejoin.Value(t)
		assert.NotEqual(t, sessions[0].ID(), sessions[1].ID())
		assert.Same(t, sessions[1].Patient(), sessions[1])
	}
}

func TestRejoinPausesWhileAConnectedServerThrottles(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t), client.WithRetry(retry.Constant(time.Hour)))
	steps := 0
	err := recipes.Rejoin(testkit.Timeout(t, 100*time.Millisecond), c, func(*client.Session) (bool, error) {
		steps++
		return true, client.ErrThrottled
	})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.LessOrEqual(t, steps, 1)
}
