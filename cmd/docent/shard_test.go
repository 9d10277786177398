//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
)

func TestShardShow(t *testing.T) {
	s := newShell(t)
	s.fails(exitNotFound, "shard", "show", "/s")
	s.fails(exitUsage, "shard", "show", "s")
	s.fails(exitUsage, "shard", "show", "/s", "--workers", "--key", "a")
	_, err := s.client.Create(t.Context(), "/other/workers", []byte(hostile), client.WithParents())
	require.NoError(t, err)
	s.fails(exitConflict, "shard", "show", "/other")

	ctx, stop := context.WithCancel(testkit.Context(t))
	defer stop()
	worker := testkit.Go(func() (any, error) {
		return nil, shard.New(s.client, "/s", 3, hostile).Run(ctx, func(context.Context, shard.Shard) error { return nil })
	})
	var status shard.Status
	for status = range shard.Observe(ctx, s.client, "/s") {
		if status.Settled() {
			break
		}
	}
	all := decode[[]placement](t, s.ok("shard", "show", "/s", "--json"))
	require.Len(t, all, 3)
	assert.Equal(t, placement{2, hostile, status.Shards[2].Token, hostile, 0, ""}, all[2])
	assert.Equal(t, all[2:], decode[[]placement](t, s.ok("shard", "show", "/s", "--json", "--key", "customer-42")))
	assert.Equal(t, all[1:2], decode[[]placement](t, s.ok("shard", "show", "/s", "--json", "--key", "")))
	assert.Equal(t, []workerShare{{hostile, 3, false}}, decode[[]workerShare](t, s.ok("shard", "show", "/s", "--json", "--workers")))
	table := s.ok("shard", "show", "/s")
	assert.Regexp(t, fmt.Sprintf(`^SHARD +TOKEN +OWNER +ASSIGNEE +FAILURES +ERROR\n0 +%d +a\\x1b`, all[0].Token), table)
	assertHarmless(t, table+s.ok("shard", "show", "/s", "--workers"))

	stop()
	require.ErrorIs(t, worker.Err(t), context.Canceled)
	assert.Regexp(t, `\n0 +- +- +a`, s.ok("shard", "show", "/s"))
	assert.Equal(t, "[]\n", s.ok("shard", "show", "/s", "--workers", "--json"))
}

func TestShardShowsFailuresAndDrains(t *testing.T) {
	s := newShell(t)
	s.fails(exitNotFound, "shard", "drain", "/s", "a")
	ctx, stop := context.WithCancel(testkit.Context(t))
	worker := testkit.Go(func() (any, error) {
		return nil, shard.New(s.client, "/s", 1, "a").Run(ctx, func(context.Context, shard.Shard) error { return errors.New("no paper" + hostile) })
	})
	defer worker.Err(t) //nolint:errcheck // It is the context's.
	defer stop()
	await := func(holds func(shard.Placement) bool) {
		for status := range shard.Observe(ctx, s.client, "/s") {
			if len(status.Shards) == 1 && holds(status.Shards[0]) {
				return
			}
		}
	}
	await(func(p shard.Placement) bool { return p.Failures > 0 })
	table := s.ok("shard", "show", "/s")
	assert.Regexp(t, ` +\d+ +no paper`, table)
	assertHarmless(t, table)

	s.ok("shard", "drain", "/s", "a")
	await(func(p shard.Placement) bool { return p.Owner == "" })
	assert.Regexp(t, `\n0 +a +drained`, s.ok("shard", "show", "/s", "--workers"))
	_, _, stderr := s.run("shard", "undrain", "/s", "b")
	assert.Contains(t, stderr, "no worker")
	s.ok("shard", "undrain", "/s", "a")
	await(func(p shard.Placement) bool { return p.Owner == "a" })
	require.NoError(t, ctx.Err())
}
