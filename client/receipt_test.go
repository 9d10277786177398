package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func withReceipt(ctx context.Context, c *client.Client, ops ...client.Op) (results []client.Result, err error) {
	err = c.UseReceipt(ctx, "/receipts", func(r *client.Receipt) error {
		results, err = c.Multi(ctx, append(ops, r.Op())...)
		return err
	}, client.WithContainerParents())
	return results, err
}

// receiptRig has a node whose version counts the writes that were applied.
func receiptRig(t *testing.T, opts ...client.Option) (rig *testkit.Rig, write client.Op, writes func() int32) {
	rig = testkit.NewRig(t, opts...)
	_, err := rig.Direct.Create(t.Context(), "/n", nil)
	require.NoError(t, err)
	return rig, client.SetOp("/n", nil, client.AnyVersion), func() int32 {
		_, stat, err := rig.Direct.Get(t.Context(), "/n")
		require.NoError(t, err)
		return stat.Version
	}
}

func TestReceiptAppliesAWriteOnce(t *testing.T) {
	t.Parallel()
	multi, void := zktest.Is(zktest.OpMulti), zktest.Is(zktest.OpSet)
	for name, test := range map[string]struct {
		fault     func(*zktest.Proxy) <-chan struct{}
		recovered bool
	}{
		"reply":               {func(p *zktest.Proxy) <-chan struct{} { return p.DropReply(multi) }, true},
		"request":             {func(p *zktest.Proxy) <-chan struct{} { return p.DropRequest(multi) }, false},
		"receipt's reply":     {func(p *zktest.Proxy) <-chan struct{} { return p.DropReply(zktest.Is(zktest.OpCreate)) }, false},
		"reply and inquiry":   {func(p *zktest.Proxy) <-chan struct{} { p.DropReply(multi); return p.DropReply(void) }, true},
		"request and inquiry": {func(p *zktest.Proxy) <-chan struct{} { p.DropRequest(multi); return p.DropReply(void) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, write, writes := receiptRig(t)
			sprung := test.fault(rig.Proxy)
			results, err := withReceipt(testkit.Context(t), rig.Client, write)
			require.NoError(t, err)
			testkit.Receive(t, sprung)
			assert.Equal(t, test.recovered, results[0].Recovered)
			assert.EqualValues(t, 1, writes())

			_, err = withReceipt(testkit.Context(t), rig.Client, write)
			require.NoError(t, err)
			assert.EqualValues(t, 2, writes())
		})
	}
}

func TestRetryLimitDoesNotEndAnInquiry(t *testing.T) {
	t.Parallel()
	rig, write, writes := receiptRig(t, testkit.NoRetries)
	rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	_, err := withReceipt(testkit.Context(t), rig.Client, write)
	require.NoError(t, err)
	assert.EqualValues(t, 1, writes())
}

func TestOutcomeIsUnknownWhenTheSessionEndsFirst(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	rig, write, _ := receiptRig(t)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	defer resume()
	call := testkit.Go(func() ([]client.Result, error) { return withReceipt(ctx, rig.Client, write) })
	testkit.Receive(t, stalled)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	rig.Proxy.Cut()
	require.ErrorIs(t, call.Err(t), client.ErrOutcomeUnknown)

	_, err := withReceipt(ctx, rig.Client, write)
	require.NoError(t, err)
}

func TestReceiptsAreReusedReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	rig, write, writes := receiptRig(t, client.WithSessionTimeout(10*time.Minute))
	for range 3 {
		_, err := withReceipt(ctx, rig.Client, write)
		require.NoError(t, err)
	}
	testkit.AwaitChildren(t, rig.Direct, "/receipts", 1)
	require.NoError(t, rig.Direct.DeleteTree(ctx, "/receipts"))
	_, err := withReceipt(ctx, rig.Client, write)
	require.NoError(t, err)
	assert.EqualValues(t, 4, writes())
	require.NoError(t, rig.Client.Close())

	brief := zktest.Connect(t, rig.Connect, client.WithSessionTimeout(10*time.Second))
	_, err = withReceipt(ctx, brief, write)
	require.NoError(t, err)
	testkit.AwaitChildren(t, rig.Direct, "/receipts", 0)

	err = brief.UseReceipt(ctx, "/missing", func(*client.Receipt) error { return nil })
	require.ErrorIs(t, err, client.ErrNoNode)
}

func TestNodeOfATransactionWhoseCallerLeftIsDeleted(t *testing.T) {
	t.Parallel()
	rig, write, writes := receiptRig(t)
	ctx, cancel := context.WithCancel(testkit.Context(t))
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	call := testkit.Go(func() ([]client.Result, error) {
		return withReceipt(ctx, rig.Client, write, calls.CreateNodeOp(new(*client.Node), "/n/owned", nil))
	})
	testkit.Receive(t, stalled)
	cancel()
	require.ErrorIs(t, call.Err(t), client.ErrOutcomeUnknown)
	resume()
	testkit.Eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 1, writes()) })
	testkit.AwaitChildren(t, rig.Direct, "/n", 0)
}

func TestNodesComeAndGoInTransactionsWhoseRepliesAreLost(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	rig, _, _ := receiptRig(t)
	var node *client.Node
	create := calls.CreateNodeOp(&node, "/n/owned", nil)
	_, err := rig.Client.Multi(ctx, create)
	require.ErrorIs(t, err, client.ErrBadArguments)

	rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	_, err = withReceipt(ctx, rig.Client, create)
	require.NoError(t, err)
	_, stat, err := rig.Direct.Get(ctx, "/n/owned")
	require.NoError(t, err)
	assert.Equal(t, stat.Czxid, node.Czxid())

	require.NoError(t, (*owned.Node)(node).Secure(ctx))
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Positive(c, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Watch }))
	})
	rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	_, err = withReceipt(ctx, rig.Client, calls.ReleaseOp(node))
	require.NoError(t, err)
	require.ErrorIs(t, node.Err(), client.ErrReleased, "its own deletion is no loss")
	testkit.AwaitChildren(t, rig.Direct, "/n", 0)
}

func TestLoanCommitsOnce(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	rig, write, writes := receiptRig(t)
	calls := 0
	err := rig.Client.UseReceipt(ctx, "/n", func(r *client.Receipt) error {
		calls++
		require.Equal(t, 1, calls)
		_, err := rig.Client.Multi(ctx, r.Op(), client.CheckOp("/n", 7))
		require.ErrorIs(t, err, client.ErrBadVersion)
		_, err = rig.Client.Multi(ctx, r.Op(), write)
		require.NoError(t, err)
		_, err = rig.Client.Multi(ctx, r.Op(), write)
		require.ErrorIs(t, err, client.ErrBadArguments)
		return client.ErrConnectionLost // as from a later read
	})
	require.ErrorIs(t, err, client.ErrConnectionLost)
	assert.EqualValues(t, 1, writes())
}

func TestGuardedTransactionInDoubtIsNotLost(t *testing.T) {
	t.Parallel()
	rig, write, writes := receiptRig(t)
	session, err := rig.Client.Session(testkit.Context(t))
	require.NoError(t, err)
	node, err := session.CreateNode(testkit.Context(t), "/owned", nil)
	require.NoError(t, err)
	ctx, cancel := context.WithCancelCause(testkit.Context(t)) // as a hold's
	defer node.OnLoss(cancel)()
	rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	inquiring, resume := rig.Proxy.Stall(zktest.Is(zktest.OpSet))
	call := testkit.Go(func() ([]client.Result, error) {
		return withReceipt(ctx, rig.Client, write, client.Op(owned.GuardOp(node.Err, (*owned.Node)(node))))
	})
	testkit.Receive(t, inquiring)
	require.NoError(t, rig.Proxy.ExpireSessions(testkit.Context(t)))
	resume()
	require.ErrorIs(t, call.Err(t), client.ErrOutcomeUnknown)
	require.NotErrorIs(t, call.Err(t), client.ErrLost)
	assert.EqualValues(t, 1, writes())
}
