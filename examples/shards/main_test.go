package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/examples/internal/stage"

	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestFewShardsStartAtEachStep(t *testing.T) {
	out := stage.Rehearse(t, run)
	for _, line := range []string{
		"ann starts, and 12 shards start:\n", "bob joins, and 6 shards start:\n", "cy joins, and 4 shards start:\n",
		"ann restarts, and 4 shards start:\n  ann has [0 1 2 3]\n", "bob leaves, and 4 shards start:\n",
		"customer-42 is in shard 5, which cy owns\n",
	} {
		assert.Contains(t, out, line)
	}
}
