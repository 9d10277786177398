package queue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func (f *fixture) peek(q *queue.Queue) []queue.Preview {
	f.t.Helper()
	previews, err := q.Peek(f.ctx, 10_000)
	require.NoError(f.t, err)
	return previews
}

// buryAll fails every item once, with an error that has its data.
func (f *fixture) buryAll(dead *queue.Queue) {
	f.t.Helper()
	stop := f.consume(func(_ context.Context, item *queue.Item) error {
		return fmt.Errorf("cannot do %s", item.Data)
	}, queue.WithDeadLetter(dead, 1))
	f.awaitLength(f.direct, 0)
	stop()
}

func (f *fixture) notes(workDir string) (n int) {
	names, _, _ := f.Direct.Children(f.ctx, workDir) // It may have been reaped.
	for _, name := range names {
		if strings.HasPrefix(name, "dead-") {
			n++
		}
	}
	return n
}

func TestADeadLetterSaysWhyAndIsReplayedWithItsPriority(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.direct.PutPriority(f.ctx, -7, []byte("\xff\x00")))
		original := f.peek(f.direct)[0].ID
		dead := queue.New(f.Client, "/dead")
		stop := f.consume(func(_ context.Context, item *queue.Item) error {
			item.Data[0] = 'X'
			return fmt.Errorf("attempt %d: \xff%s", item.Attempts, strings.Repeat("\x01", 1<<20))
		}, quickly, queue.WithDeadLetter(dead, 2))
		f.awaitLength(dead, 1)
		stop()

		found := f.peek(dead)[0]
		letter := found.DeadLetter
		require.NotNil(t, letter)
		assert.Equal(t, []any{jobs, original, 2}, []any{letter.Queue, letter.ID, letter.Attempts})
		assert.Regexp(t, "^attempt 2: \uFFFD\x01{1000}", letter.Error)
		assert.WithinDuration(t, found.Created, letter.Time, testkit.Patience)
		assert.Equal(t, []any{"\xff\x00", int32(-7), 0}, []any{string(found.Data), found.Priority, found.Attempts})

		f.put(f.direct, "less urgent")
		moved, err := dead.Move(f.ctx, f.q, found.ID)
		require.NoError(t, err)
		assert.Equal(t, 1, moved)
		assert.Zero(t, f.notes("/dead/work"))
		assert.Nil(t, f.peek(f.direct)[0].DeadLetter)
		replayed := f.take(f.direct, "\xff\x00")
		assert.Equal(t, 1, replayed.Attempts)
		assert.NotContains(t, []string{original, found.ID}, replayed.ID)
	}, queue.WithPriorities())
}

func TestALetterSaysWhenItsConsumerCrashed(t *testing.T) {
	f := setUp(t)
	f.putTried("a")
	dead := queue.New(f.Client, "/dead")
	defer f.consume(f.neverCalled, quickly, queue.WithDeadLetter(dead, 1))()
	f.awaitLength(dead, 1)
	letter := f.peek(dead)[0].DeadLetter
	assert.Equal(t, 1, letter.Attempts)
	assert.Contains(t, letter.Error, "crashed")
	assert.Equal(t, 1, f.take(dead, "a").Attempts)
}

func TestLettersOfManyClientsKeepTheirOwnNotes(t *testing.T) {
	f := setUp(t)
	const items = 60
	f.put(f.direct, numbers(items)...)
	for range 4 {
		c := zktest.Connect(t, f.Connect)
		f.q = f.on(c)
		dead := queue.New(c, "/dead")
		defer f.consume(func(ctx context.Context, item *queue.Item) error {
			return errors.Join(dead.Put(ctx, nil), fmt.Errorf("cannot do %s", item.Data))
		}, queue.WithDeadLetter(dead, 1))()
	}
	f.awaitLength(f.direct, 0)
	dead := queue.New(f.Direct, "/dead")
	letters := 0
	for _, p := range f.peek(dead) {
		if len(p.Data) == 0 {
			assert.Nil(t, p.DeadLetter)
			continue
		}
		letters++
		assert.Equal(t, "cannot do "+string(p.Data), p.DeadLetter.Error)
	}
	assert.Equal(t, items, letters)
	drain(t, []*queue.Queue{dead}, 2*items, 50)
	assert.Zero(t, f.notes("/dead/work"))
}

func TestNotesOfItemsThatJavaHasTakenAreSweptAway(t *testing.T) {
	f := setUp(t)
	dead := queue.New(f.Client, "/dead")
	f.put(f.direct, numbers(50)...)
	f.buryAll(dead)
	for _, p := range f.peek(dead)[1:] {
		require.NoError(t, f.Direct.Delete(f.ctx, "/dead/"+nameOf(p.ID), client.AnyVersion))
	}
	f.put(f.direct, "one more")
	defer f.consume(func(context.Context, *queue.Item) error { return errPoison }, queue.WithDeadLetter(dead, 1))()
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 2, f.notes("/dead/work")) })
	assert.Equal(t, "cannot do 0", f.peek(dead)[0].DeadLetter.Error)
}

func TestTheLargestItemCanDieAndBeReplayed(t *testing.T) {
	f := setUp(t)
	largest := strings.Repeat("\x01", client.DefaultMaxRequestSize-16<<10)
	f.put(f.direct, largest)
	f.put(f.direct, largest)
	dead := queue.New(f.Client, "/dead")
	f.buryAll(dead)
	assert.NotNil(t, f.peek(dead)[0].DeadLetter)
	moved, err := dead.MoveAll(f.ctx, f.q)
	require.NoError(t, err)
	assert.Equal(t, 2, moved)
	f.finish(f.direct, largest, largest)
}

func TestMoveLosesNothingThatItCannotMove(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, numbers(250)...)
		claimed := f.take(f.direct, "0")
		to := queue.New(f.Client, "/to", queue.WithMaxBacklog(130))
		second := f.peek(f.direct)[1].ID

		moved, err := f.q.Move(f.ctx, to, claimed.ID, second, second, nameOf(second)+"@1", "nonsense")
		assert.Equal(t, 1, moved)
		require.ErrorIs(t, err, queue.ErrHeld)
		require.ErrorIs(t, err, queue.ErrNotFound)
		require.ErrorContains(t, err, "nonsense")
		moved, err = f.q.Move(f.ctx, to)
		require.NoError(t, err)
		assert.Zero(t, moved)

		moved, err = f.q.MoveAll(f.ctx, to)
		require.ErrorIs(t, err, queue.ErrFull)
		assert.Equal(t, 129, moved)
		require.NoError(t, claimed.Ack(f.ctx))
		var order []string
		for _, p := range append(f.peek(to), f.peek(f.direct)...) {
			order = append(order, string(p.Data))
			assert.Zero(t, p.Attempts)
			assert.False(t, p.Claimed)
		}
		assert.Equal(t, numbers(250)[1:], order)

		for _, bad := range []*queue.Queue{nil, f.q, queue.New(f.Direct, "/to")} {
			_, err = f.q.MoveAll(f.ctx, bad)
			require.ErrorIs(t, err, client.ErrBadArguments)
		}
	})
}

func TestMoveKeepsADueTimeOnlyWhereItCounts(t *testing.T) {
	f := setUp(t, queue.WithDelays())
	due := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	require.NoError(t, f.q.PutAt(f.ctx, due, []byte("a")))
	delayed, plain := queue.New(f.Client, "/delayed", queue.WithDelays()), queue.New(f.Client, "/plain")
	_, err := f.q.MoveAll(f.ctx, delayed)
	require.NoError(t, err)
	assert.True(t, due.Equal(f.peek(delayed)[0].Due))
	_, err = delayed.MoveAll(f.ctx, plain)
	require.NoError(t, err)
	f.finish(plain, "a")
}

func TestEachWriteOfAMoveIsLostInTurn(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		for n := range 4 { // A receipt and the claim, and then a receipt and the move.
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				f := setUp(t)
				f.put(f.direct, "a", "b")
				var writes atomic.Int64
				sprung := drop(f.Proxy, func(r zktest.Request) bool { return zktest.AnyWrite(r) && writes.Add(1) > int64(n) })
				to := queue.New(f.Client, "/to")
				moved, err := f.q.MoveAll(f.ctx, to)
				require.NoError(t, err)
				testkit.Receive(t, sprung)
				assert.Equal(t, []int{2, 0, 2}, []int{moved, f.length(f.direct), f.length(to)})
			})
		}
	}
}

func TestIDsDoNotRepeatWhenAQueueIsReaped(t *testing.T) {
	f := setUp(t)
	var ids []string
	for range 2 {
		f.put(f.direct, "a")
		item := f.take(f.direct, "a")
		require.NoError(t, item.Ack(f.ctx))
		require.NoError(t, f.Direct.DeleteTree(f.ctx, jobs))
		assert.Contains(t, item.ID, first+"@")
		ids = append(ids, item.ID)
	}
	assert.NotEqual(t, ids[0], ids[1])
}
