package schedule_test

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
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

const period = 20 * time.Millisecond

// A puppet is a replica whose runs last until the test gives their result.
type puppet struct {
	*testkit.Future[any]
	schedule *schedule.Schedule
	stop     context.CancelFunc
	calls    chan call
}

type call struct {
	schedule.Run
	ctx    context.Context
	result chan<- error
}

func startPuppet(t *testing.T, c *client.Client) *puppet {
	ctx, stop := context.WithCancel(testkit.Context(t))
	p := &puppet{schedule: schedule.New(c, "/s", schedule.Every(period), everyPeriod), stop: stop, calls: make(chan call, 1)}
	p.Future = testkit.Go(func() (any, error) {
		return nil, p.schedule.Run(ctx, func(ctx context.Context, r schedule.Run) error {
			result := make(chan error, 1)
			p.calls <- call{r, ctx, result}
			select {
			case err := <-result:
				return err
			case <-t.Context().Done():
				return t.Context().Err()
			}
		})
	})
	t.Cleanup(func() { _ = p.Err(t) })
	return p
}

func (p *puppet) next(t *testing.T) call { return testkit.Receive(t, p.calls) }

func readStatus(t *testing.T, c *client.Client) schedule.Status {
	status, err := schedule.ReadStatus(testkit.Context(t), c, "/s")
	require.NoError(t, err)
	return status
}

// The requests that are lost take in the ticket, the creation of the record, and all those of a period.
func TestEachRequestAndReplyCanBeLost(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		for n := range int32(16) {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				t.Parallel()
				rig := testkit.NewRig(t, testkit.NoRetries)
				var requests atomic.Int32
				dropped := drop(rig.Proxy, func(zktest.Request) bool { return requests.Add(1) == n+1 })

				ctx, stop := context.WithCancel(testkit.Context(t))
				var runs []schedule.Run
				s := schedule.New(rig.Client, "/s", schedule.Every(5*period), schedule.WithRetry(retry.Constant(time.Millisecond)), everyPeriod)
				err := s.Run(ctx, func(_ context.Context, r schedule.Run) error {
					runs = append(runs, r)
					if r.Attempt == 1 {
						return errJob
					}
					if len(runs) == 8 {
						stop()
					}
					return nil
				})
				require.ErrorIs(t, err, context.Canceled)
				testkit.Receive(t, dropped)
				require.Len(t, runs, 8)
				for i, r := range runs {
					assert.Equal(t, schedule.Run{Due: runs[0].Due.Add(time.Duration(i/2) * 5 * period), Attempt: 1 + i%2, Token: runs[0].Token}, r)
				}
				assert.Equal(t, runs[7].Due, readStatus(t, rig.Direct).LastSuccess)
				testkit.AwaitChildren(t, rig.Direct, "/s", 2)
			})
		}
	}
}

func TestSuccessDuringShutdownIsRecordedThroughALoss(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := testkit.NewRig(t, testkit.NoRetries)
			first := startPuppet(t, rig.Client)
			run := first.next(t)
			second := startPuppet(t, rig.Direct)
			testkit.AwaitChildren(t, rig.Direct, "/s", 4)

			first.stop()
			testkit.Receive(t, run.ctx.Done())
			dropped := drop(rig.Proxy, zktest.Is(zktest.OpMulti))
			assert.Empty(t, second.calls)
			run.result <- nil
			testkit.Receive(t, dropped)
			require.ErrorIs(t, first.Err(t), context.Canceled)

			next := second.next(t)
			assert.Equal(t, []any{run.Due.Add(period), 1}, []any{next.Due, next.Attempt})
			assert.Greater(t, next.Token, run.Token)
		})
	}
}

func TestRunThatOutlastsItsHold(t *testing.T) {
	t.Parallel()
	losses := map[string]func(*testing.T, *testkit.Rig){
		"expiry": func(t *testing.T, rig *testkit.Rig) { require.NoError(t, rig.Proxy.ExpireSessions(testkit.Context(t))) },
		"deletion": func(t *testing.T, rig *testkit.Rig) {
			require.NoError(t, rig.Direct.Delete(t.Context(), readStatus(t, rig.Direct).Leader.Path, client.AnyVersion))
		},
	}
	for name, lose := range losses {
		for _, result := range []error{nil, errJob} {
			t.Run(fmt.Sprint(name, " ", result), func(t *testing.T) {
				t.Parallel()
				rig := testkit.NewRig(t, testkit.NoRetries)
				p := startPuppet(t, rig.Client)
				run := p.next(t)
				guard := p.schedule.HoldFrom(run.ctx).Guard()
				_, err := rig.Client.Multi(t.Context(), guard)
				require.NoError(t, err)

				lose(t, rig)
				testkit.Receive(t, run.ctx.Done())
				require.ErrorIs(t, context.Cause(run.ctx), schedule.ErrLost)
				_, err = rig.Client.Multi(t.Context(), guard)
				require.ErrorIs(t, err, schedule.ErrLost)
				run.result <- result

				want := []any{run.Due.Add(period), 1}
				if result != nil {
					want = []any{run.Due, 2}
				}
				next := p.next(t)
				assert.Equal(t, want, []any{next.Due, next.Attempt})
				assert.Greater(t, next.Token, run.Token)
			})
		}
	}
}

// The successor has read that the run is unfinished, and its write is on the way.
func TestLateSuccessBeatsTheSuccessorsRepeat(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	first := startPuppet(t, rig.Direct)
	run := first.next(t)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	second := startPuppet(t, rig.Client)
	testkit.AwaitChildren(t, rig.Direct, "/s", 4)
	require.NoError(t, rig.Direct.Delete(t.Context(), readStatus(t, rig.Direct).Leader.Path, client.AnyVersion))
	testkit.Receive(t, stalled)

	first.stop()
	run.result <- nil
	require.ErrorIs(t, first.Err(t), context.Canceled)
	resume()
	next := second.next(t)
	assert.Equal(t, []any{run.Due.Add(period), 1}, []any{next.Due, next.Attempt})
}

// The ticket goes while the write that begins an attempt is on the way.
func TestDeposedLeaderBeginsNoAttempt(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	p := startPuppet(t, rig.Client)
	run := p.next(t)
	ticket := readStatus(t, rig.Direct).Leader.Path
	var writes atomic.Int32 // the first is the outcome's
	stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool { return r.Op == zktest.OpMulti && writes.Add(1) == 2 })
	run.result <- nil
	testkit.Receive(t, stalled)
	require.NoError(t, rig.Direct.Delete(t.Context(), ticket, client.AnyVersion))
	resume()

	next := p.next(t)
	assert.Equal(t, []any{run.Due.Add(period), 1}, []any{next.Due, next.Attempt})
	assert.Greater(t, next.Token, run.Token)
}

func TestStandbyOutlastsItsSession(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t, testkit.NoRetries)
	first := startPuppet(t, rig.Direct)
	run := first.next(t)
	second := startPuppet(t, rig.Client)
	testkit.AwaitChildren(t, rig.Direct, "/s", 4)
	require.NoError(t, rig.Proxy.ExpireSessions(testkit.Context(t)))
	first.stop()
	run.result <- errJob
	next := second.next(t)
	assert.Equal(t, []any{run.Due, 2}, []any{next.Due, next.Attempt})
}

func TestJobThatReleasesTheHoldIsRecorded(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, zktest.Connect(t, zktest.Chroot(t)))
	run := p.next(t)
	require.NoError(t, p.schedule.HoldFrom(run.ctx).Release())
	run.result <- nil
	next := p.next(t)
	assert.Equal(t, []any{run.Due.Add(period), 1}, []any{next.Due, next.Attempt})
}

func TestRecordOutlivesItsReplicas(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	_, err := schedule.ReadStatus(t.Context(), c, "/s")
	require.ErrorIs(t, err, client.ErrNoNode)
	p := startPuppet(t, c)
	run := p.next(t)
	p.stop()
	run.result <- nil
	require.ErrorIs(t, p.Err(t), context.Canceled)
	testkit.AwaitReaping(t, c)
	status, err := p.schedule.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, run.Due, status.LastSuccess)
	assert.Nil(t, status.Leader)
}

// This is the record that the manual shows. Its format must stay readable.
const storedRecord = `{"format":1,"spec":"every 1h0m0s","next":"2027-01-02T07:00:00Z","seen":"2027-01-02T06:00:02.5Z",` +
	`"last_success":"2027-01-02T05:00:00Z","last":{"due":"2027-01-02T06:00:00Z","attempt":1,"token":4294967311,"outcome":"failed",` +
	`"started":"2027-01-02T06:00:00.001Z","ended":"2027-01-02T06:00:02.5Z","retry":"2027-01-02T06:00:02.6Z","error":"the database is down"}}`

func withRecord(t *testing.T, data string) *client.Client {
	c := zktest.Connect(t, zktest.Chroot(t))
	_, err := c.Create(t.Context(), "/s/record", []byte(data), client.WithParents())
	require.NoError(t, err)
	return c
}

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	at := func(clock string) time.Time { return instant(t, "2027-01-02T"+clock+"Z") }
	assert.Equal(t, schedule.Status{
		Spec: "every 1h0m0s", Next: at("07:00:00"), LastSuccess: at("05:00:00"),
		Last: schedule.Attempt{
			Due: at("06:00:00"), Number: 1, Token: 4294967311, Outcome: schedule.Failed,
			Started: at("06:00:00.001"), Ended: at("06:00:02.5"), Retry: at("06:00:02.6"), Error: "the database is down",
		},
	}, readStatus(t, withRecord(t, storedRecord)))
}

func TestDamagedRecordIsLeftAlone(t *testing.T) {
	t.Parallel()
	edited := func(old, replacement string) string { return strings.Replace(storedRecord, old, replacement, 1) }
	for want, data := range map[string]string{
		"end of JSON":   "",
		"lacks":         "null",
		"parsing time":  edited("2027-01-02T07", strings.Repeat("x", 1<<16)),
		"later version": `{"format":2,"next":7}`,
		"is unknown":    edited("failed", "paused"),
		"of 1 or more":  edited(`"attempt":1`, `"attempt":0`),
		`before "next"`: edited("T07:00", "T06:00"),
	} {
		c := withRecord(t, data)
		err := schedule.New(c, "/s", everyMinute).Run(testkit.Context(t), succeed)
		require.ErrorIs(t, err, schedule.ErrMalformed)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 400)
		_, err = schedule.ReadStatus(t.Context(), c, "/s")
		require.ErrorIs(t, err, schedule.ErrMalformed)
		kept, _, err := c.Get(t.Context(), "/s/record")
		require.NoError(t, err)
		assert.Equal(t, data, string(kept))
		testkit.AwaitChildren(t, c, "/s", 1)
	}
}

func TestAnyErrorFitsInTheRecord(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t), client.WithLogger(nil))
	for want, failure := range map[string]error{
		strings.Repeat("€", 341):     errors.New(strings.Repeat("€", 1<<20)),
		strings.Repeat("\x00", 1024): errors.New(strings.Repeat("\x00", 1<<20)),
		"a\uFFFD\"\nb":               errors.New("a\xff\"\nb"),
		"<nil>":                      (*client.Error)(nil),
	} {
		ctx, stop := context.WithCancel(testkit.Context(t))
		err := schedule.New(c, "/s", schedule.Every(period)).Run(ctx, func(context.Context, schedule.Run) error {
			stop()
			return failure
		})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, want, readStatus(t, c).Last.Error)
	}
}

func TestRunEndsOnAnErrorThatLasts(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	require.ErrorIs(t, schedule.New(c, "/s", everyMinute).Run(ctx, nil), client.ErrBadArguments)
	require.ErrorIs(t, schedule.New(c, "/s", schedule.Every(0)).Run(ctx, succeed), client.ErrBadArguments)
	require.ErrorIs(t, schedule.New(c, "/s", everyMinute, schedule.WithCatchUp(-1)).Run(ctx, succeed), client.ErrBadArguments)
	require.ErrorIs(t, schedule.New(c, "s", everyMinute).Run(ctx, succeed), client.ErrInvalidPath)

	_, err := lock.New(c, "/mutex").Acquire(ctx)
	require.NoError(t, err)
	require.ErrorIs(t, schedule.New(c, "/mutex", everyMinute).Run(ctx, succeed), schedule.ErrIncompatible)

	p := startPuppet(t, c)
	run := p.next(t)
	_, err = lock.New(c, "/s").TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrIncompatible)
	_, err = c.SetACL(ctx, "/s/record", []client.ACL{client.WorldACL(client.PermRead)}, client.AnyVersion)
	require.NoError(t, err)
	run.result <- nil
	require.ErrorIs(t, p.Err(t), client.ErrNoAuth)
}
