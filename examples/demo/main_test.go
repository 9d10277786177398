package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestOnGivenServers(t *testing.T) {
	var out testkit.Log
	require.NoError(t, run(testkit.Context(t), zktest.Chroot(t), false, newJournal(&out)))
	assert.Contains(t, out.String(), "re-enters")
	assert.Contains(t, out.String(), "client 10 holds the lock")
	assert.NotContains(t, out.String(), "***")
}

func TestWithNoSetUp(t *testing.T) {
	t.Parallel()
	var log testkit.Log
	require.NoError(t, run(testkit.Context(t), "", false, newJournal(&log)))
	out := log.String()
	assert.Contains(t, out, "carries on")
	assert.Contains(t, out, "is told to stop")
	assert.Contains(t, out, "checked: 10 turns")
}

func TestJournalCatchesBrokenGuarantees(t *testing.T) {
	j := newJournal(io.Discard)
	require.NoError(t, j.begin(&actor{number: 1}, 5))
	require.ErrorContains(t, j.begin(&actor{number: 2}, 6), "before")
	j.end()
	require.ErrorContains(t, j.begin(&actor{number: 3}, 5), "came after")
	require.ErrorContains(t, j.begin(&actor{number: 9}, 7), "got turn")
}
