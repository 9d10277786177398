package schedule

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

type (
	// A Hold is one term of a schedule's leader. See [recipes.Hold].
	Hold = recipes.Hold
	// A Contender is a replica. See [recipes.Contender].
	Contender = recipes.Contender
)

var (
	// ErrMalformed means that the schedule's record is damaged, or has a later format.
	// It is left as it is. Deleting it starts the schedule afresh.
	ErrMalformed = errors.New("the schedule's record cannot be read")
	// ErrLost is the cause with which a job's context ends when its replica no longer leads.
	ErrLost = recipes.ErrLost
	// ErrIncompatible means that another recipe is using the path.
	ErrIncompatible = recipes.ErrIncompatible
)

// A Run is one attempt at one period.
type Run struct {
	// Due is when the period fell due, in UTC or in the zone of [Cron]. It is the same for
	// every attempt, so it serves as an idempotency key.
	Due time.Time
	// Attempt counts from 1, across all replicas. An attempt is counted just before the job
	// is called, so a leader that stops between the two uses up a number.
	Attempt int
	// Token is the leader's fencing token, which is greater than that of every earlier leader.
	Token int64
	// Skipped is how many periods just before this one were skipped, and so never ran to an end.
	Skipped int
	// Triggered says that [Trigger] or [TriggerPeriod] has asked for this run.
	Triggered bool
}

// A Schedule is one process's handle on a job. It is safe for concurrent use.
type Schedule struct {
	client  *client.Client
	path    string
	spec    Spec
	line    *recipes.Line
	catchUp int
	retry   retry.Policy
	jitter  time.Duration
	timeout time.Duration
	now     func() time.Time // the wall clock, with no monotonic reading
}

// An Option configures a Schedule.
type Option func(*Schedule)

// WithCatchUp runs the latest n of the periods that are waiting, in order, and skips the rest. A period
// waits from its due time until it has succeeded or reached a limit of [WithRetry]. The default is 1, and
// [math.MaxInt] runs every period.
//
// Zero is like 1, but also skips a period that has been missed. That is one whose time has come while
// there was no leader, the job was running, or the schedule was paused.
func WithCatchUp(n int) Option { return func(s *Schedule) { s.catchUp = n } }

// WithRetry sets the waits between the attempts at a period. By default they double from
// 100 ms up to a minute, and a period is tried until it succeeds, or until later ones push it out;
// see [WithCatchUp].
//
// If an attempt fails at a limit of the policy, the period is given up and the next one
// runs. The time of [retry.WithMaxElapsed] counts from when the period fell due.
//
// After a crash or a shutdown a period is tried again whatever the policy says, although that uses up
// one of its retries.
func WithRetry(policy retry.Policy) Option { return func(s *Schedule) { s.retry = policy } }

// WithJitter delays the first attempt at each period by a random time below d, so that many schedules do
// not all start at once. The delay is less than half the time until the next period, which leaves time
// for the run. [Run.Due] stays as it is.
func WithJitter(d time.Duration) Option { return func(s *Schedule) { s.jitter = d } }

// WithTimeout ends the job's context when an attempt has lasted for d. If the job then returns an error,
// the attempt has failed. Zero, the default, means no limit.
func WithTimeout(d time.Duration) Option { return func(s *Schedule) { s.timeout = d } }

// New returns the schedule at path. It does no I/O, and a bad argument shows in [Schedule.Run].
//
// Replicas can have different specs and options, as they do during a rolling deploy. Only those of
// the current leader count. A leader with a new spec runs its own due times, starting from the moment
// that it took over. The old spec's waiting periods are skipped, unless the latest has been started.
func New(c *client.Client, path string, spec Spec, opts ...Option) *Schedule {
	s := &Schedule{
		client: c, path: path, spec: spec, line: recipes.NewLine(c.Patient(), path, recipes.Rule(znodes.Schedule.For(client.RecipeSchedule))),
		catchUp: 1, retry: retry.Exponential(100*time.Millisecond, retry.WithMaxDelay(time.Minute)),
		now: func() time.Time { return time.Now().UTC() },
	}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// Run makes this process a replica until ctx ends. While it leads, it calls job for each
// period, one call at a time. The job's context ends with ctx, or before another replica
// can lead. A job that fails or panics is tried again, and does not end Run.
//
// When ctx ends, Run waits for the job and records its outcome, and then returns the
// context's error. If ZooKeeper has not answered within a session timeout, it gives that up.
// Close the client only after Run has returned.
//
// Run waits out any outage, under any retry policy of the client. It returns early only on
// an error that waiting cannot cure, such as [client.ErrBadArguments], [client.ErrNoAuth],
// [client.ErrClosed], [ErrMalformed] or [ErrIncompatible].
//
// If the job returns an error after ctx has ended, the next leader tries the period again at once.
// So it does if the job calls runtime.Goexit, as t.Fatal does, which also ends Run's goroutine. If
// the job returns nil after the leadership was lost, that is recorded, unless the next leader has
// already begun to repeat the period.
//
// The first 1,024 bytes of the job's error are stored in ZooKeeper, so keep secrets out of it.
//
// A period whose outcome could not be recorded is repeated. Each failure is logged, and hooks hear
// of every attempt.
func (s *Schedule) Run(ctx context.Context, job func(context.Context, Run) error) error {
	if err := s.validate(ctx, job); err != nil {
		return s.fail(err)
	}
	r := &replica{Schedule: s, job: job, running: ctx}
	return r.run(ctx)
}

func (s *Schedule) validate(ctx context.Context, job func(context.Context, Run) error) error {
	switch {
	case job == nil:
		return fmt.Errorf("%w: there is no function to call", client.ErrBadArguments)
	case s.HoldFrom(ctx) != nil: // This call would re-enter the hold, and lead beside the first.
		return fmt.Errorf("%w: the context is that of one of this schedule's jobs", client.ErrBadArguments)
	case s.catchUp < 0:
		return fmt.Errorf("%w: the number of periods to catch up must be 0 or more, not %d", client.ErrBadArguments, s.catchUp)
	case s.jitter < 0 || s.timeout < 0:
		return fmt.Errorf("%w: neither the jitter nor the timeout may be negative", client.ErrBadArguments)
	}
	return cmp.Or(s.spec.Err(), client.ValidatePath(s.path))
}

// HoldFrom returns the term of this schedule that a job's context descends from, or nil.
// Its Guard fences the job's own writes to ZooKeeper.
//
// Do not release it, or another replica can start the same period.
func (s *Schedule) HoldFrom(ctx context.Context) *Hold { return s.line.HoldFrom(ctx) }

// Status is [ReadStatus] for this schedule.
func (s *Schedule) Status(ctx context.Context) (Status, error) {
	return ReadStatus(ctx, s.client, s.path)
}

// startOf adds the jitter to a due time. That is a hash, so a change of leader does not move the start.
func (s *Schedule) startOf(due time.Time) time.Time {
	if s.jitter == 0 {
		return due
	}
	sum := sha256.Sum256(fmt.Append(nil, s.path, " ", due.UnixNano()))
	limit := min(s.jitter, (s.spec.Next(due).Sub(due)+1)/2) // Rounding up keeps it above zero.
	return due.Add(time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(limit)))
}

func (s *Schedule) fail(err error) error {
	return &client.Error{Op: "run the schedule", Path: s.path, Err: err}
}

func (s *Schedule) warn(message string, attrs ...any) {
	s.client.Logger().With("schedule", s.path).Warn(message, attrs...)
}
