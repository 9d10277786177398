package stage

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestAStoryThatRunsOutOfTimeLeavesNothing(t *testing.T) {
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	limited, expire := context.WithCancel(ctx)
	defer expire()
	err := play(limited, func(story context.Context, servers string, _ io.Writer) error {
		_, err := zktest.Connect(t, servers).Create(story, "/prop", nil, client.WithParents())
		require.NoError(t, err)
		expire()
		return story.Err()
	}, connect, io.Discard)
	require.ErrorIs(t, err, context.Canceled)

	left, _, err := zktest.Connect(t, connect).Children(ctx, "/")
	require.NoError(t, err)
	assert.Empty(t, left)
}
