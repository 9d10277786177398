package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// maxIDLength is in bytes. It bounds the size of the assigner's transactions.
const maxIDLength = 256

// A Worker is one process's part in a set of shards.
type Worker struct {
	client *client.Client // patient, since a worker waits out any outage
	layout layout
	count  int
	id     string

	grace                    time.Duration
	firstDelay, longestDelay time.Duration

	staying context.Context // ends when the worker leaves for good
	leave   context.CancelCauseFunc
	session atomic.Int64 // the ID of the last one in which it has tried to join
}

// An Option configures a Worker.
type Option func(*Worker)

// WithGrace keeps this worker's shards for it for d after it has been told to stop, or its
// session has expired. If it returns under its ID by then, it gets them back and nothing
// else moves. Nobody works on them meanwhile. The default is 0.
//
// Allow for the time that your functions take to return, as well as for the restart. If all workers
// leave at once, the period starts when the first one is back. It does not carry over to a new
// count of shards.
//
// The other shards stay balanced among the workers that are there.
func WithGrace(d time.Duration) Option { return func(w *Worker) { w.grace = d } }

// WithBackoff sets the wait before a function that has failed is called again, which
// doubles with each further failure up to longest, and is jittered. It starts afresh after
// a call that has lasted as long as longest. The default is from 100 ms to a minute.
func WithBackoff(first, longest time.Duration) Option {
	return func(w *Worker) { w.firstDelay, w.longestDelay = first, longest }
}

// New returns a worker for the shards at path. It does no I/O, and bad arguments show in Run.
//
// All workers on a path must give the same count, from 1 to [MaxCount]. Each needs an id of
// its own, such as its address, which is any UTF-8 text of 1 to 256 bytes.
//
// A worker that finds its ID taken asks the other one whether it is running. It does so with a
// write that makes the version of that worker's node odd, and a running worker answers with
// another. Run then fails with [ErrIDInUse]. If the other worker has crashed, is cut off or is
// stopping, Run waits until it has gone.
//
// A worker that is alone holds all the shards. 10,000 fit in its session if the path, with the
// chroot, has up to 80 bytes and the client holds nothing else. Otherwise Run fails with
// [client.ErrTooLarge].
func New(c *client.Client, path string, count int, id string, opts ...Option) *Worker {
	w := &Worker{
		client: c.Patient(), layout: layout(path), count: count, id: id,
		firstDelay: 100 * time.Millisecond, longestDelay: time.Minute,
	}
	w.staying, w.leave = context.WithCancelCause(context.Background())
	for _, opt := range opts {
		opt(w)
	}
	// The hooks hear of the worker now, since it may never get a shard.
	c.Report(context.Background(), client.Event{Kind: client.HoldsChanged, Recipe: client.RecipeShard})
	return w
}

// Run joins the workers, and calls work for each shard that this one gets, each on a
// goroutine of its own. The function's context ends with ctx, when the shard must move, or
// when it is lost. A shard that must move passes on once the function has returned.
//
// If work fails or panics, that is logged and it is called again after a back-off. The start of its
// error shows in [Placement.Error], so keep secrets out of it. If it
// returns nil, it is not called again until the shard has been lost or has moved. In both
// cases the worker keeps the shard.
//
// Run waits out any outage, under any retry policy. It returns only after every call of work
// has, and never returns nil. Its error is ctx's, or one that waiting cannot cure, such as
// [ErrCountMismatch], [ErrIDInUse], [client.ErrNoAuth] or [client.ErrClosed].
//
// A function that is called again keeps its token. A shard does not move because its function keeps
// failing, so cancel ctx if the fault lies with the machine. An error that the function returns
// after its context has ended is logged, unless it is the context's own.
//
// When ctx ends, a function that is slow to stop holds up only its own shard. A worker that was cut
// off joins again once it has a connection and all its functions have returned.
//
// Run also fails with client.ErrBadArguments or client.ErrInvalidPath, and with [ErrIncompatible]
// if something else has put its data into the path's nodes.
func (w *Worker) Run(ctx context.Context, work func(context.Context, Shard) error) error {
	err := cmp.Or(w.validate(work), context.Cause(w.staying))
	if err == nil {
		serving, stop := context.WithCancel(ctx)
		defer stop()
		unhook := context.AfterFunc(w.staying, stop)
		defer unhook()
		err = recipes.Rejoin(serving, w.client, func(session *client.Session) (bool, error) {
			return true, w.serve(serving, session, work)
		})
		err = cmp.Or(errs.FromContext(ctx), context.Cause(w.staying), err)
	}
	return w.layout.fail("run the shards of", err)
}

type workFunc = func(context.Context, Shard) error

func (w *Worker) validate(work workFunc) error {
	var problem string
	switch {
	case w.count < 1 || w.count > MaxCount:
		problem = fmt.Sprintf("the count is %d, and must be from 1 to %d", w.count, MaxCount)
	case w.grace < 0:
		problem = "the grace period must not be negative"
	case w.firstDelay <= 0 || w.longestDelay < w.firstDelay:
		problem = "the back-off must be positive, and its longest wait no shorter than its first"
	case work == nil:
		problem = "there is no function to call"
	default:
		return cmp.Or(validateID(w.id), client.ValidatePath(string(w.layout)))
	}
	return fmt.Errorf("%w: %s", client.ErrBadArguments, problem)
}

func validateID(id string) error {
	if id == "" || len(id) > maxIDLength || !utf8.ValidString(id) {
		return fmt.Errorf("%w: the worker ID must be 1 to %d bytes of UTF-8", client.ErrBadArguments, maxIDLength)
	}
	return nil
}

// serve is one membership: it lasts until ctx ends, the worker's node is lost, or a task
// fails for good. The node goes last, so the count cannot change while a function runs.
func (w *Worker) serve(ctx context.Context, session *client.Session, work workFunc) error {
	w.session.Store(session.ID())
	node, err := w.join(ctx, session)
	if err != nil {
		return err
	}
	membership, err := recipes.NewHold(ctx, node)
	if err != nil {
		return err
	}
	defer membership.Release()

	// The shards' holds are not nested in the membership. So if someone deletes the worker's
	// node, its shards are not lost, but pass on in good order.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer node.OnLoss(stop)()

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return tend(ctx, session, node, w.nodeData(false)) })
	tasks.Go(func() error { return w.keep(ctx, w.layout.assigner(), "", w.assign) })
	board := newFailureBoard()
	tasks.Go(func() error { return w.follow(ctx, tasks, work, board) })
	tasks.Go(func() error {
		w.publishFailures(ctx, board)
		return nil
	})

	// A worker that is slow to stop says so, or one function would hold up all its shards.
	<-ctx.Done()
	stopping, stopped := context.WithCancel(context.WithoutCancel(ctx))
	var notice sync.WaitGroup
	notice.Go(func() {
		if chans.Sleep(stopping, gatherTime/2) { // Most have left by then, and need not write.
			_ = tend(stopping, session, node, w.nodeData(true)) // If this fails, the shards move when the node goes.
		}
	})
	err = tasks.Wait()
	stopped()
	notice.Wait()

	lost := membership.Err()
	if lost != nil && !errors.Is(lost, client.ErrClosed) {
		w.warn("a shard worker has lost its place", "error", lost)
	}
	return cmp.Or(lost, err)
}

// keep calls fn whenever the worker is first in the line at path, and lines up again if
// it loses that place. It returns nil once ctx has ended.
func (w *Worker) keep(ctx context.Context, path string, recipe client.Recipe, fn func(context.Context, *recipes.Hold) error) error {
	line := recipes.NewLine(w.client, path, recipes.Rule(znodes.Latch.For(recipe)), recipes.WithData([]byte(w.id)))
	err := recipes.Rejoin(ctx, w.client, func(*client.Session) (bool, error) {
		return true, line.Do(ctx, func(ctx context.Context) error { return fn(ctx, line.HoldFrom(ctx)) })
	})
	return unlessEnded(ctx, err)
}

// unlessEnded drops the error of a task that has been told to stop.
func unlessEnded(ctx context.Context, err error) error {
	if chans.Closed(ctx.Done()) {
		return nil
	}
	return err
}

func (w *Worker) warn(message string, attrs ...any) {
	w.client.Logger().With("path", string(w.layout), "worker", w.id).Warn(message, attrs...)
}
