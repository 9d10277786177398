package client

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// maxPendingEvents bounds the memory that a slow hook can cost.
const maxPendingEvents = 1 << 14

// A reporter stands between the client and its hooks. It runs a goroutine only
// while events are pending.
type reporter struct {
	hooks  []func(context.Context, Event)
	logger *slog.Logger

	mu        sync.Mutex
	pending   []report
	dropped   int
	delivered chan struct{} // closed after the newest batch; nil while no goroutine runs
}

type report struct {
	ctx   context.Context
	event Event
}

func newReporter(cfg *config) *reporter {
	if len(cfg.hooks) == 0 {
		return nil
	}
	return &reporter{hooks: cfg.hooks, logger: cfg.Logger}
}

func (r *reporter) add(ctx context.Context, e Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) >= maxPendingEvents && e.Kind != StateChanged {
		r.dropped++
		return
	}
	if len(r.pending) == 0 {
		if r.delivered == nil {
			go r.deliver()
		}
		r.delivered = make(chan struct{})
	}
	r.pending = append(r.pending, report{ctx, e})
}

func (r *reporter) deliver() {
	for {
		r.mu.Lock()
		batch, dropped, delivered := r.pending, r.dropped, r.delivered
		r.pending, r.dropped = nil, 0
		if len(batch) == 0 {
			r.delivered = nil
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()

		if dropped > 0 {
			r.logger.Warn("a ZooKeeper client's hook is too slow, so events were dropped", "count", dropped)
		}
		for _, next := range batch {
			ctx := context.WithoutCancel(next.ctx)
			for _, hook := range r.hooks {
				r.call(ctx, hook, next.event)
			}
		}
		close(delivered)
	}
}

// call logs a panic, as no caller is there to recover it.
func (r *reporter) call(ctx context.Context, hook func(context.Context, Event), e Event) {
	defer func() {
		if value := recover(); value != nil {
			r.logger.Error("a ZooKeeper client's hook panicked", "panic", value, "stack", string(debug.Stack()))
		}
	}()
	hook(ctx, e)
}

// flush waits for the events so far, and not for later ones.
func (r *reporter) flush() {
	if r == nil {
		return
	}
	r.mu.Lock()
	delivered := r.delivered
	r.mu.Unlock()
	if delivered != nil {
		<-delivered
	}
}
