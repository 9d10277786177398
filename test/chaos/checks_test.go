package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
)

func TestLedger(t *testing.T) {
	t.Parallel()
	type grant struct {
		shared bool
		token  int64
		then   string // it "stays", is "released", or is "lost" and not yet released
	}
	for name, c := range map[string]struct {
		grants []grant
		legal  bool
	}{
		"turns":                       {[]grant{{false, 1, "released"}, {true, 3, "released"}, {true, 2, "released"}, {false, 4, "stays"}}, true},
		"a successor to a lost hold":  {[]grant{{false, 1, "lost"}, {false, 2, "stays"}}, true},
		"two shares":                  {[]grant{{true, 1, "stays"}, {true, 2, "stays"}}, true},
		"three shares":                {[]grant{{true, 1, "stays"}, {true, 2, "stays"}, {true, 3, "released"}}, false},
		"two holders":                 {[]grant{{false, 1, "stays"}, {false, 2, "released"}}, false},
		"a reader meets a writer":     {[]grant{{false, 1, "stays"}, {true, 2, "released"}}, false},
		"a writer meets a reader":     {[]grant{{true, 1, "stays"}, {false, 2, "released"}}, false},
		"a token repeats":             {[]grant{{false, 1, "released"}, {false, 1, "released"}}, false},
		"a reader's token falls back": {[]grant{{false, 2, "released"}, {true, 1, "released"}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := &ledger{journal: newJournal(t.TempDir()), model: holdModel(2)}
			var err error
			for _, g := range c.grants {
				require.NoError(t, err, "only the last grant may be at fault")
				alive := true
				leave := l.enter(&stay{shared: g.shared, token: g.token, alive: func() bool { return alive }})
				if g.then == "released" {
					leave()
				}
				alive = g.then == "stays"
				err = l.audit(t.Context())
			}
			assert.Equal(t, c.legal, err == nil, "%v", err)
		})
	}
}

func TestFenceOrder(t *testing.T) {
	t.Parallel()
	var o fenceOrder
	for _, e := range []logEntry{{1, false}, {1, false}, {9, true}, {3, false}, {3, true}} {
		require.NoError(t, o.next(e))
	}
	assert.ErrorContains(t, o.next(logEntry{token: 3}), "after it was deposed")
	assert.ErrorContains(t, o.next(logEntry{token: 1}), "after one of token 3")
	assert.NoError(t, o.next(logEntry{token: 4}))
}

func TestCounterModel(t *testing.T) {
	t.Parallel()
	type call struct {
		op     counterOp
		result counterResult
	}
	read := func(value int64) call { return call{counterOp{verb: get}, counterResult{value: value}} }
	sure := call{counterOp{verb: add, arg: 5}, counterResult{value: 5}}
	doubt := call{counterOp{verb: add, arg: 5}, counterResult{unknown: true}}
	swapped := call{counterOp{verb: swap, expected: 5, arg: 7}, counterResult{swapped: true}}
	for name, c := range map[string]struct {
		calls []call
		legal bool
	}{
		"a doubt never lands": {[]call{doubt, read(0)}, true},
		"a doubt lands late":  {[]call{doubt, read(0), read(5)}, true},
		"a doubt lands twice": {[]call{doubt, read(5), read(10)}, false},
		"a doubt lands early": {[]call{read(5), doubt}, false},
		"a stale read":        {[]call{sure, read(0)}, false},
		"a swap":              {[]call{sure, swapped, read(7)}, true},
		"a wrong swap":        {[]call{swapped}, false},
	} {
		var history []porcupine.Operation
		for i, call := range c.calls {
			history = append(history, porcupine.Operation{Input: call.op, Output: call.result, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		assert.Equal(t, c.legal, porcupine.CheckOperations(counterModel, leaveDoubtsOpen(history)), name)
	}
}

func TestManifest(t *testing.T) {
	t.Parallel()
	item := func(n, attempt int) *queue.Item {
		return &queue.Item{ID: fmt.Sprint("qn-", n), Data: fmt.Append(nil, n), Attempts: attempt}
	}
	// started has one put of two items, the first of which is done with.
	started := func(put outcome) *manifest {
		m := new(manifest)
		b, _ := m.newBatch(2)
		b.put = put
		require.NoError(t, m.deliver(item(0, 1), 0))
		require.NoError(t, m.acknowledge(applied, item(0, 1)))
		return m
	}
	assert.ErrorContains(t, started(applied).balance(), "never delivered")
	assert.ErrorContains(t, started(inDoubt).balance(), "in part")
	assert.ErrorContains(t, started(notApplied).balance(), "its put failed")

	m := started(applied)
	assert.ErrorContains(t, m.deliver(item(0, 2), m.acksSoFar()), "after it was acknowledged")
	assert.ErrorContains(t, m.deliver(item(0, 1), 0), "twice as attempt 1")
	assert.ErrorContains(t, m.deliver(&queue.Item{ID: "qn-9", Data: []byte("0")}, 0), "put twice")
	assert.ErrorContains(t, m.deliver(item(2, 1), 0), "nobody put")
	assert.ErrorContains(t, m.acknowledge(applied, item(0, 1)), "acknowledged twice")

	require.NoError(t, m.deliver(item(1, 1), 1))
	require.NoError(t, m.acknowledge(notApplied, item(1, 1)))
	assert.ErrorContains(t, m.balance(), "nobody acknowledged it")
	require.NoError(t, m.acknowledge(inDoubt, item(1, 1)))
	assert.NoError(t, m.balance())
}

func TestOnlyDroppedWritesExcuseAHangUp(t *testing.T) {
	t.Parallel()
	m := new(member)
	m.drops.Add(1)
	ctx := m.countDrops(t.Context())
	require.Error(t, unexcused(ctx, client.ErrServerHungUp))
	m.drops.Add(1)
	require.NoError(t, unexcused(ctx, client.ErrServerHungUp))
	require.Error(t, unexcused(patiently(ctx), client.ErrServerHungUp))
}

func TestOnlyAStoppedRunThatTriedForASessionTimeoutGivesUp(t *testing.T) {
	t.Parallel()
	returned, stopped := time.Now().Add(-time.Hour), make(chan struct{})
	close(stopped)
	for name, c := range map[string]struct {
		stint   stint
		givenUp bool
	}{
		"it is still trying":  {stint{time.Minute, stopped, time.Time{}}, true},
		"it has tried enough": {stint{time.Minute, stopped, returned.Add(time.Minute)}, true},
		"it has left early":   {stint{time.Minute, stopped, returned.Add(time.Second)}, false},
		"it was not stopped":  {stint{time.Minute, nil, time.Time{}}, false},
	} {
		call := jobCall{stint: &c.stint, returned: returned}
		assert.Equal(t, c.givenUp, call.wasGivenUp(), name)
	}
}
