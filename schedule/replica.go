package schedule

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

const (
	// giveWayFor is enough for a replica that has just ended its old session to join the line again.
	giveWayFor = time.Second
	// longestFarewell bounds what a replica that does not lead adds to a shutdown.
	longestFarewell = 500 * time.Millisecond
)

// errGiveWay ends the term of a leader that would skip periods. Another replica may have
// been running when they fell due, and have lost its place in line to an outage.
var errGiveWay = errors.New("an older replica may be running")

// A replica is one call of Run.
type replica struct {
	*Schedule
	job     func(context.Context, Run) error
	running context.Context // Run's own, which a loss of the hold does not end
	started time.Time       // with its monotonic reading

	mustGiveWay bool // others were in line before it, and it has not given way to them yet
}

// run stands in line and leads, term after term.
func (r *replica) run(ctx context.Context) error {
	front, err := r.line.Front(ctx)
	if err != nil {
		return r.fail(err)
	}
	r.mustGiveWay = front != nil
	for {
		hold, err := r.line.Acquire(ctx)
		if err != nil {
			r.markUnseenPeriods(ctx)
			return err
		}
		l := &leader{replica: r, hold: hold, store: newStore(r.client.Patient(), r.path)}
		err = hold.Run(ctx, l.lead)
		switch ended := errs.FromContext(ctx); {
		case ended != nil && errors.Is(err, ctx.Err()):
			return r.fail(err)
		case ended != nil:
			return r.fail(errors.Join(ended, errs.Ignore(err, errGiveWay)))
		case errors.Is(err, errGiveWay):
			r.mustGiveWay = false
			chans.Sleep(ctx, giveWayFor)
		case errors.Is(err, client.ErrClosed), !errs.IsAny(err, ErrLost, recipes.ErrReleased):
			return r.fail(err)
		default:
			r.warn("no longer the leader of a schedule; standing in line again", "error", hold.Err())
		}
	}
}

// markUnseenPeriods is for a replica that stops while it waits in line. If the leader has
// crashed, this one is all that knows that the periods since then were no downtime.
func (r *replica) markUnseenPeriods(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestFarewell)
	defer cancel()
	st := newStore(r.client, r.path)
	if st.load(ctx) != nil || !st.exists() {
		return
	}
	marked, now := st.record, r.now()
	if unseen := marked.firstUnseen(r.spec); unseen.After(r.startedBy(now)) && !unseen.After(now) {
		marked.Seen = now
		_ = st.save(ctx, marked) // At worst, those periods count as downtime.
	}
}

// startedBy returns when Run was called by a clock that shows now. It may have been set since.
func (r *replica) startedBy(now time.Time) time.Time { return now.Add(-time.Since(r.started)) }
