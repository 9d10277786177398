// Package combine lets the concurrent calls of a recipe share their writes.
package combine

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// A Writer makes one write at a time, for all the calls that have gathered meanwhile. While
// callers wait, it has a goroutine that writes for them, so that none depends on another's context.
type Writer[T any] struct {
	caller session.Caller
	write  func(context.Context, *Round[T]) error

	mu     sync.Mutex
	calls  list.List          // of each *call whose caller waits, oldest first
	cancel context.CancelFunc // of the goroutine's round; nil if there is none
}

// A call is one caller's part in a write. Writer.mu guards it.
type call[T any] struct {
	args          T
	ctx           context.Context
	element       *list.Element // nil once it has been answered or withdrawn
	sent, refused bool          // in the last try
	err           error
	done          chan struct{}
}

// NewWriter returns a Writer that calls write for each round. Its context ends when every
// caller has left.
func NewWriter[T any](c session.Face, write func(context.Context, *Round[T]) error) *Writer[T] {
	return &Writer[T]{caller: session.CallerOf(c), write: write}
}

// Do waits until a round has written args. If ctx ends after they were sent, the error
// matches ErrOutcomeUnknown.
func (w *Writer[T]) Do(ctx context.Context, args T) error {
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	c := &call[T]{args: args, ctx: ctx, done: make(chan struct{})}
	w.mu.Lock()
	c.element = w.calls.PushBack(c)
	if w.cancel == nil {
		go w.run(w.newRound())
	}
	w.mu.Unlock()

	select {
	case <-c.done:
	case <-ctx.Done():
		w.withdraw(c)
	}
	return c.err
}

// Waiting returns how many callers wait.
func (w *Writer[T]) Waiting() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls.Len()
}

func (w *Writer[T]) withdraw(c *call[T]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.element == nil { // It has just been answered.
		return
	}
	err := w.caller.Interruption(c.ctx)
	if c.sent {
		err = fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, errs.FromContext(c.ctx))
	}
	w.answer(c, err)
	if w.calls.Len() == 0 {
		w.cancel()
	}
}

// answer needs w.mu.
func (w *Writer[T]) answer(c *call[T], err error) {
	w.calls.Remove(c.element)
	c.element, c.err = nil, err
	close(c.done)
}

// newRound needs w.mu.
func (w *Writer[T]) newRound() (ctx context.Context) {
	ctx, w.cancel = context.WithCancel(context.Background()) //nolint:gosec // finish calls it
	return ctx
}

func (w *Writer[T]) run(ctx context.Context) {
	for ctx != nil {
		runtime.Gosched() // This lets the callers who were just answered join the round.
		round := &Round[T]{writer: w}
		ctx = w.finish(ctx, round, w.write(ctx, round))
	}
}

// finish answers the callers that a round has settled, and starts the next if any are left.
func (w *Writer[T]) finish(ctx context.Context, round *Round[T], err error) context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !round.gathered { // The round has failed before it chose its calls, so its error is for them all.
		for e := w.calls.Front(); e != nil; e = e.Next() {
			round.calls = append(round.calls, e.Value.(*call[T]))
		}
	}
	written := round.gathered && slices.ContainsFunc(round.calls, func(c *call[T]) bool { return !c.refused })
	for _, c := range round.calls {
		if c.element == nil { // Its caller has left.
			continue
		}
		if err == nil {
			w.answer(c, c.err)
			continue
		}
		if c.refused && written { // The error may be another call's, so this one waits for the next round.
			continue
		}
		// A call that this round did not send waits for the next round, unless the error would stop that too.
		if c.sent || ctx.Err() == nil && !errors.Is(err, wire.ErrOutcomeUnknown) {
			w.answer(c, err)
		}
	}
	w.cancel()
	w.cancel = nil
	if w.calls.Len() == 0 {
		return nil
	}
	return w.newRound()
}

// ErrNextRound tells Gather to leave a call, and those behind it, for the next write.
var ErrNextRound = errors.New("left for the next write")

// A Round is one write, through all its tries. It must Gather before it succeeds.
type Round[T any] struct {
	writer   *Writer[T]
	calls    []*call[T] // of the last try
	gathered bool
}

// Gather passes the waiting calls to add, oldest first, just before a try is sent. A call
// that add refuses gets that error if the round succeeds. Add runs under the Writer's lock,
// so its caller cannot leave meanwhile.
func (r *Round[T]) Gather(add func(args T) error) {
	w := r.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	r.calls, r.gathered = nil, true
	for e := w.calls.Front(); e != nil; e = e.Next() {
		c := e.Value.(*call[T])
		if c.ctx.Err() != nil {
			continue
		}
		c.err = add(c.args)
		if errors.Is(c.err, ErrNextRound) {
			return
		}
		c.refused = c.err != nil
		c.sent = !c.refused
		r.calls = append(r.calls, c)
	}
}

// Failed takes the error of a try. Unless its outcome is unknown, its calls no longer count as sent.
func (r *Round[T]) Failed(err error) {
	if err == nil || errors.Is(err, wire.ErrOutcomeUnknown) {
		return
	}
	r.writer.mu.Lock()
	defer r.writer.mu.Unlock()
	for _, c := range r.calls {
		c.sent = false
	}
}
