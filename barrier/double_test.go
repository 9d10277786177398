package barrier_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const meeting = "/meeting"

var layouts = map[string][]barrier.DoubleOption{"default": nil, "curator": {barrier.WithCuratorLayout()}}

func inEachLayout(t *testing.T, test func(*testing.T, ...barrier.DoubleOption)) {
	for name, opts := range layouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, opts...)
		})
	}
}

// together makes the calls side by side. They must all succeed.
func together(t *testing.T, calls ...func(context.Context) error) {
	t.Helper()
	var started []*testkit.Future[any]
	for _, call := range calls {
		started = append(started, start(testkit.Context(t), call))
	}
	for _, call := range started {
		require.NoError(t, call.Err(t))
	}
}

// arrive starts to enter, and waits until the path has so many children.
func arrive(ctx context.Context, t *testing.T, rig *testkit.Rig, d *barrier.Double, children int) *testkit.Future[any] {
	t.Helper()
	entering := start(ctx, d.Enter)
	testkit.AwaitChildren(t, rig.Direct, meeting, children)
	return entering
}

func TestRoundsStayInStepUnderCuts(t *testing.T) {
	t.Parallel()
	inEachLayout(t, testRoundsStayInStep)
}

func testRoundsStayInStep(t *testing.T, opts ...barrier.DoubleOption) {
	const members, rounds = 4, 25
	rig := testkit.NewRig(t)
	var arrived, finished atomic.Int64
	var calls []func(context.Context) error
	for i := range members {
		c := []*client.Client{rig.Client, rig.Direct}[i%2]
		calls = append(calls, func(ctx context.Context) error {
			d, random := barrier.NewDouble(c, meeting, members, opts...), rand.New(rand.NewPCG(1, uint64(i)))
			for round := range int64(rounds) {
				if i >= members/2 {
					d = barrier.NewDouble(c, meeting, members, opts...)
				}
				if random.IntN(8) == 0 {
					rig.Proxy.Cut()
				}
				arrived.Add(1)
				if err := d.Enter(ctx); err != nil {
					return err
				}
				assert.Equal(t, (round+1)*members, arrived.Load())
				finished.Add(1)
				if err := d.Leave(ctx); err != nil {
					return err
				}
				assert.Equal(t, (round+1)*members, finished.Load())
			}
			return nil
		})
	}
	together(t, calls...)
	testkit.AwaitChildren(t, rig.Direct, meeting, 0)
}

func TestOneRound(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		c := zktest.Connect(t, zktest.Chroot(t))
		for _, n := range []int64{1, 2, 30} {
			var arrived, finished atomic.Int64
			var calls []func(context.Context) error
			for range n {
				calls = append(calls, func(ctx context.Context) error {
					d := barrier.NewDouble(c, meeting, int(n), opts...)
					arrived.Add(1)
					entered := d.Enter(ctx)
					assert.Equal(t, n, arrived.Load())
					finished.Add(1)
					left := d.Leave(ctx)
					assert.Equal(t, n, finished.Load())
					return errors.Join(entered, left)
				})
			}
			together(t, calls...)
			testkit.AwaitChildren(t, c, meeting, 0)
		}
	})
}

func TestFastMemberComesBackBeforeASlowOneHasLooked(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	slow, fast := barrier.NewDouble(rig.Client, meeting, 2), barrier.NewDouble(rig.Direct, meeting, 2)
	entering := arrive(ctx, t, rig, slow, 1)
	var again *testkit.Future[any]
	outage(rig, func() {
		require.NoError(t, fast.Enter(ctx))
		require.ErrorIs(t, fast.Leave(testkit.Timeout(t, 20*time.Millisecond)), context.DeadlineExceeded)
		testkit.AwaitChildren(t, rig.Direct, meeting, 2) // the slow one's ticket and notice
		again = arrive(ctx, t, rig, fast, 3)
	})
	require.NoError(t, entering.Err(t))
	require.NoError(t, slow.Leave(ctx))
	assert.False(t, again.Returned())

	require.NoError(t, slow.Enter(ctx))
	require.NoError(t, again.Err(t))
	together(t, slow.Leave, fast.Leave)
}

func TestMembersThatGaveUpDoNotCount(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		ctx, rig := testkit.Context(t), testkit.NewRig(t)
		d := barrier.NewDouble(rig.Client, meeting, 2, opts...)
		for range 3 {
			impatient, giveUp := context.WithCancel(ctx)
			entering := arrive(impatient, t, rig, d, 1)
			giveUp()
			require.ErrorIs(t, entering.Err(t), context.Canceled)
			testkit.AwaitChildren(t, rig.Direct, meeting, 0)
		}
		require.ErrorIs(t, d.Leave(ctx), barrier.ErrNotEntered)
	})
}

func TestWithdrawalThatComesFirstFoilsTheOpening(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	impatient, giveUp := context.WithCancel(ctx)
	other := barrier.NewDouble(rig.Direct, meeting, 3)
	first := arrive(ctx, t, rig, barrier.NewDouble(rig.Client, meeting, 3), 1)
	quitter := arrive(impatient, t, rig, other, 2)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	last := start(ctx, barrier.NewDouble(rig.Client, meeting, 3).Enter)
	testkit.Receive(t, stalled)
	giveUp()
	require.ErrorIs(t, quitter.Err(t), context.Canceled)
	testkit.AwaitChildren(t, rig.Direct, meeting, 2)
	rig.Proxy.Reset()
	resume()
	awaitWatch(t, rig)
	assert.False(t, first.Returned() || last.Returned())
	require.NoError(t, other.Enter(ctx))
	require.NoError(t, errors.Join(first.Err(t), last.Err(t)))
}

func TestWithdrawalThatComesSecondEnters(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	impatient, giveUp := context.WithCancel(ctx)
	quitter := arrive(impatient, t, rig, barrier.NewDouble(rig.Client, meeting, 2), 1)
	awaitWatch(t, rig)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpDelete))
	giveUp()
	testkit.Receive(t, stalled)
	require.NoError(t, barrier.NewDouble(rig.Direct, meeting, 2).Enter(ctx))
	resume()
	if err := quitter.Err(t); err != nil { // a loaded machine may use up its time
		require.ErrorIs(t, err, client.ErrOutcomeUnknown)
	} else {
		testkit.AwaitChildren(t, rig.Direct, meeting, 2)
	}
}

func TestWithdrawalDuringAnOutageSaysSoAndFinishesLater(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	impatient, giveUp := context.WithCancel(testkit.Context(t))
	quitter := arrive(impatient, t, rig, barrier.NewDouble(rig.Client, meeting, 2), 1)
	outage(rig, func() {
		giveUp()
		require.ErrorIs(t, quitter.Err(t), context.Canceled)
		require.ErrorIs(t, quitter.Err(t), client.ErrOutcomeUnknown)
	})
	testkit.AwaitChildren(t, rig.Direct, meeting, 0)
}

func TestEachLostFrame(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		ctx, rig := testkit.Context(t), testkit.NewRig(t)
		// The client opens the round, and loses its first frame, its second, and so on.
		for _, drop := range []func(zktest.Match) <-chan struct{}{rig.Proxy.DropReply, rig.Proxy.DropRequest} {
			hit := true
			for nth := int64(1); hit; nth++ {
				var seen atomic.Int64
				var over atomic.Bool
				drop(func(r zktest.Request) bool { return !over.Load() && r.Op != zktest.OpSync && seen.Add(1) == nth })
				a, b := barrier.NewDouble(rig.Direct, meeting, 2, opts...), barrier.NewDouble(rig.Client, meeting, 2, opts...)
				entering := arrive(ctx, t, rig, a, 1)
				require.NoError(t, b.Enter(ctx), "frame %d", nth)
				require.NoError(t, entering.Err(t))
				together(t, a.Leave, b.Leave)
				testkit.AwaitChildren(t, rig.Direct, meeting, 0)
				over.Store(true)
				hit = seen.Load() >= nth
			}
		}
	})
}

func TestWaitingMemberCarriesOnThroughNewSessions(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
		a, b := barrier.NewDouble(rig.Client, meeting, 2, opts...), barrier.NewDouble(rig.Direct, meeting, 2, opts...)
		entering := start(ctx, a.Enter)
		for range 2 {
			awaitWatch(t, rig)
			outage(rig, func() { expire(t, rig); rig.Proxy.Reset() })
		}
		awaitWatch(t, rig)
		require.NoError(t, rig.Direct.Delete(ctx, meeting+"/"+testkit.AwaitChildren(t, rig.Direct, meeting, 1)[0], client.AnyVersion))
		testkit.AwaitChildren(t, rig.Direct, meeting, 1)
		assert.False(t, entering.Returned())
		require.NoError(t, b.Enter(ctx))
		require.NoError(t, entering.Err(t))
		together(t, a.Leave, b.Leave)
	})
}

func TestMemberIsNotCountedTwiceAfterGivingUpASession(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
		testkit.Create(t, rig.Direct, meeting)
		rig.Proxy.BlackHole(zktest.Outbound) // the client's handshakes keep the session alive
		entering := arrive(ctx, t, rig, barrier.NewDouble(rig.Client, meeting, 2, opts...), 1)
		testkit.AwaitState(t, rig.Client, client.Expired)
		rig.Proxy.Heal()
		awaitWatch(t, rig)
		testkit.AwaitChildren(t, rig.Direct, meeting, 1)
		assert.False(t, entering.Returned())
		require.NoError(t, barrier.NewDouble(rig.Direct, meeting, 2, opts...).Enter(ctx))
		require.NoError(t, entering.Err(t))
	})
}

func TestMemberThatExpiresBeforeItHasLookedLearnsOfItsRound(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	a, b := barrier.NewDouble(rig.Client, meeting, 2), barrier.NewDouble(rig.Direct, meeting, 2)
	entering := arrive(ctx, t, rig, a, 1)
	outage(rig, func() {
		require.NoError(t, b.Enter(ctx))
		expire(t, rig)
		require.NoError(t, b.Leave(ctx))
	})
	require.NoError(t, entering.Err(t))
	require.ErrorIs(t, a.Leave(ctx), barrier.ErrLost)
	testkit.AwaitChildren(t, rig.Direct, meeting, 0)
}

func TestMemberThatExpiresInsideIsToldAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(t *testing.T, opts ...barrier.DoubleOption) {
		ctx, rig := testkit.Context(t), testkit.NewRig(t)
		a, b := barrier.NewDouble(rig.Client, meeting, 2, opts...), barrier.NewDouble(rig.Direct, meeting, 2, opts...)
		together(t, a.Enter, b.Enter)
		require.ErrorIs(t, b.Leave(testkit.Timeout(t, 20*time.Millisecond)), context.DeadlineExceeded)
		var leaving *testkit.Future[any]
		outage(rig, func() {
			expire(t, rig)
			require.NoError(t, b.Leave(ctx))
			leaving = start(ctx, a.Leave)
		})
		require.ErrorIs(t, leaving.Err(t), barrier.ErrLost)
		together(t, a.Enter, b.Enter)
		together(t, a.Leave, b.Leave)
	})
}

func TestNoticesOfCrashedMembersDoNotPileUp(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	survivor := barrier.NewDouble(rig.Direct, meeting, 2)
	crashed := arrive(ctx, t, rig, barrier.NewDouble(rig.Client, meeting, 2), 1)
	rig.Proxy.Refuse()
	require.NoError(t, survivor.Enter(ctx))
	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, crashed.Err(t), client.ErrClosed)
	expire(t, rig)
	require.NoError(t, survivor.Leave(ctx))
	testkit.AwaitChildren(t, rig.Direct, meeting, 1)

	replacement := barrier.NewDouble(rig.Direct, meeting, 2)
	together(t, survivor.Enter, replacement.Enter)
	together(t, survivor.Leave, replacement.Leave)
	testkit.AwaitChildren(t, rig.Direct, meeting, 0)
}

func TestSurplusMembersWaitForTheNextRound(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	var members [6]*barrier.Double
	for i := range members {
		members[i] = barrier.NewDouble(rig.Client, meeting, 2)
	}
	together(t, members[0].Enter, members[1].Enter)
	var late []*testkit.Future[any]
	for i, d := range members[2:] {
		late = append(late, arrive(ctx, t, rig, d, 3+i))
	}
	for i := 0; i < len(late); i += 2 {
		for _, entering := range late[i:] {
			assert.False(t, entering.Returned())
		}
		together(t, members[i].Leave, members[i+1].Leave)
		require.NoError(t, errors.Join(late[i].Err(t), late[i+1].Err(t)))
	}
}

func TestQueuedMembersAreNoHerd(t *testing.T) {
	t.Parallel()
	const queued = 20
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	a, b := barrier.NewDouble(rig.Direct, meeting, 2), barrier.NewDouble(rig.Direct, meeting, 2)
	together(t, a.Enter, b.Enter)
	var late []*testkit.Future[any]
	for i := range queued {
		late = append(late, arrive(ctx, t, rig, barrier.NewDouble(rig.Client, meeting, 2), 3+i))
	}
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, 2*queued, testkit.Count(rig.Proxy, zktest.Is(zktest.OpGet)), "each watches its own ticket and the one ahead")
	})

	rig.Proxy.Reset()
	arrive(ctx, t, rig, barrier.NewDouble(rig.Direct, meeting, 2), 3+queued)
	together(t, a.Leave, b.Leave)
	require.NoError(t, errors.Join(late[0].Err(t), late[1].Err(t)))
	looks := testkit.Count(rig.Proxy, func(r zktest.Request) bool { return strings.HasSuffix(r.Path, "/ready") && r.Watch })
	assert.Less(t, looks, queued, "only the front of the line has looked again")
}

func TestDoubleRefusesBadInput(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for _, n := range []int{-1, 0, barrier.MaxMembers + 1} {
		require.ErrorIs(t, barrier.NewDouble(rig.Client, meeting, n).Enter(ctx), barrier.ErrInvalidCount)
	}
	require.ErrorIs(t, barrier.NewDouble(rig.Client, "", 1).Enter(ctx), client.ErrInvalidPath)
	require.ErrorIs(t, barrier.NewDouble(rig.Client, meeting, 1).Enter(testkit.Timeout(t, 0)), context.DeadlineExceeded)
	assert.Empty(t, rig.Proxy.Requests())
	testkit.Create(t, rig.Direct, "/shut", client.WithNodeACL(client.WorldACL(client.PermRead)))
	require.ErrorIs(t, barrier.NewDouble(rig.Client, "/shut", 1).Enter(ctx), client.ErrNoAuth)

	d := barrier.NewDouble(rig.Client, meeting, 2)
	entering := arrive(ctx, t, rig, d, 1)
	testkit.Eventually(t, func(c *assert.CollectT) { // until then it would yield to a member of the other layout
		assert.Positive(c, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Op == zktest.OpChildren && r.Watch }))
	})
	require.ErrorIs(t, d.Enter(ctx), barrier.ErrEntered)
	for _, n := range []int{1, 3} {
		require.ErrorIs(t, barrier.NewDouble(rig.Direct, meeting, n).Enter(ctx), barrier.ErrCountMismatch)
	}
	require.ErrorIs(t, barrier.NewDouble(rig.Direct, meeting, 2, barrier.WithCuratorLayout()).Enter(ctx), barrier.ErrIncompatible)
	require.ErrorIs(t, barrier.NewDouble(rig.Direct, meeting, 2, barrier.WithCuratorLayout()).Leave(ctx), barrier.ErrNotEntered)
	testkit.AwaitChildren(t, rig.Direct, meeting, 1)
	require.NoError(t, barrier.NewDouble(rig.Direct, meeting, 2).Enter(ctx))
	require.NoError(t, entering.Err(t))
	require.ErrorIs(t, d.Enter(ctx), barrier.ErrEntered)
}

func TestForeignChildrenAndEditsArePassedOver(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	a, b := barrier.NewDouble(rig.Client, meeting, 2), barrier.NewDouble(rig.Direct, meeting, 2)
	entering := arrive(ctx, t, rig, a, 1)
	edited := testkit.AwaitChildren(t, rig.Direct, meeting, 1)[0]
	foreign := []string{"0", "ready", "admitted-by-hand", "member-0000000000"}
	for _, name := range foreign {
		testkit.Create(t, rig.Direct, meeting+"/"+name)
	}
	_, err := rig.Direct.Set(ctx, meeting+"/"+edited, []byte("a note"), client.AnyVersion)
	require.NoError(t, err)
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.NotContains(collect, testkit.AwaitChildren(t, rig.Direct, meeting, len(foreign)+1), edited)
	})
	assert.False(t, entering.Returned())
	require.NoError(t, b.Enter(ctx))
	require.NoError(t, entering.Err(t))
	together(t, a.Leave, b.Leave)
	assert.ElementsMatch(t, foreign, testkit.AwaitChildren(t, rig.Direct, meeting, len(foreign)))
}

func TestCuratorLayoutRefusesWhatCuratorWouldMiscount(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for i, child := range []string{"ready", "foreign"} {
		path := fmt.Sprint(meeting, i)
		testkit.Create(t, c, path+"/"+child)
		err := barrier.NewDouble(c, path, 2, barrier.WithCuratorLayout()).Enter(ctx)
		require.ErrorIs(t, err, barrier.ErrIncompatible)
		require.ErrorContains(t, err, child)
		testkit.AwaitChildren(t, c, path, 1)
	}
}

// It is not parallel, as it would starve the tests of sessions.
func TestRoundOfOneClientsMembersCostsEachTheSame(t *testing.T) {
	bytesPerMember := func(n int) int64 {
		rig := testkit.NewRig(t)
		var calls []func(context.Context) error
		for range n {
			d := barrier.NewDouble(rig.Client, meeting, n)
			calls = append(calls, func(ctx context.Context) error { return errors.Join(d.Enter(ctx), d.Leave(ctx)) })
		}
		together(t, calls...)
		sent, received := rig.Proxy.Traffic()
		return (sent + received) / int64(n)
	}
	small, large := bytesPerMember(50), bytesPerMember(500)
	t.Logf("bytes a member: %d and %d", small, large)
	assert.LessOrEqual(t, large, 3*small)
}

func BenchmarkLargestRound(b *testing.B) {
	c := zktest.Connect(b, zktest.Chroot(b))
	for b.Loop() {
		var members []*testkit.Future[any]
		for range barrier.MaxMembers {
			d := barrier.NewDouble(c, meeting, barrier.MaxMembers)
			members = append(members, start(b.Context(), func(ctx context.Context) error { return errors.Join(d.Enter(ctx), d.Leave(ctx)) }))
		}
		for _, member := range members {
			require.NoError(b, member.Err(b))
		}
	}
}

func TestMemberWithdrawsWithNoListing(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	ctx, cancel := context.WithCancel(testkit.Context(t))
	entered := testkit.Go(func() (any, error) { return nil, barrier.NewDouble(rig.Client, "/b", 2).Enter(ctx) })
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Positive(c, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Op == zktest.OpChildren && r.Watch }))
	})
	rig.Proxy.Reset()
	cancel()
	require.ErrorIs(t, entered.Err(t), context.Canceled)
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)))
}
