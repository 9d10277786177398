//go:build peers

package client_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

func TestWatchTreeDropsTheBacklogOfASlowReader(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	next, _ := watchTree(t, c, create(t, c, "/n"))
	for range 16 {
		_, err := c.Multi(t.Context(), slices.Repeat([]client.Op{client.SetOp("/n", nil, client.AnyVersion)}, 4096)...)
		require.NoError(t, err)
	}
	create(t, c, "/n/last")
	assert.Equal(t, []string{"missed /n", "created /n/last"}, next(2))
}
