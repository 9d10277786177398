package recipes_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

func TestRepeat(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	passing, final := errors.New("passing"), errors.New("final")
	again := func(err error) bool { return errors.Is(err, passing) }

	limited := zktest.Connect(t, connect, testkit.NoRetries)
	attempts := 0
	assert.Equal(t, final, recipes.Repeat(ctx, limited, again, func() error {
		if attempts++; attempts < 3 {
			return passing
		}
		return final
	}))

	slow := zktest.Connect(t, connect, client.WithRetry(retry.Constant(time.Hour)))
	fail := func() error { return passing }
	require.ErrorIs(t, recipes.Repeat(testkit.Timeout(t, 0), slow, again, fail), context.DeadlineExceeded)
	require.NoError(t, slow.Close())
	require.ErrorIs(t, recipes.Repeat(ctx, slow, again, fail), client.ErrClosed)
}
