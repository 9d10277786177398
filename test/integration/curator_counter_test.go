//go:build peers

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestCounterBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/CounterPeer.java")
	ctx := testkit.Context(t)
	add := func(to *counter.Counter, delta int64) int64 {
		value, err := to.Add(ctx, delta)
		require.NoError(t, err)
		return value
	}

	wide := counter.New(c, "/long")
	require.Equal(t, "-5000000000", java.Call(t, "add -5000000000"))
	assert.EqualValues(t, 259, add(wide, 5_000_000_259))
	java.Send(t, "increment 100")
	for range 100 {
		add(wide, 1)
	}
	java.Receive(t)
	assert.Equal(t, "459", java.Call(t, "get"))
	value, err := wide.Get(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 459, value)

	narrow := counter.New(c, "/int", counter.WithInt32())
	add(narrow, -2)
	assert.Equal(t, "-3", java.Call(t, "add-int -1"))
	assert.EqualValues(t, -4, add(narrow, -1))
	assert.Equal(t, "-4", java.Call(t, "swap-shared 258"))
	assert.EqualValues(t, 259, add(narrow, 1))
}
