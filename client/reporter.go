package client

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// A reporter passes events to a client's hooks.
type reporter struct {
	hooks  []func(context.Context, Event)
	logger *slog.Logger
	spool  spool[report]

	// changes has the sum for each HoldsChanged in the spool. That these events are
	// merged is what bounds their memory, as they are never dropped.
	mu      sync.Mutex
	changes map[source]int
}

type source struct {
	kind   EventKind
	recipe Recipe
	name   string
}

type report struct {
	ctx   context.Context
	event Event
}

// isCount reports whether events of the kind have a Change, so that several can be added up.
func (k EventKind) isCount() bool {
	return k == HoldsChanged || k == RefusedConfigsChanged || k == StaleConfigsChanged
}

func newReporter(cfg *config) *reporter {
	const maxPendingEvents = 1 << 14
	if len(cfg.hooks) == 0 {
		return nil
	}
	r := &reporter{hooks: cfg.hooks, logger: cfg.Logger, changes: make(map[source]int)}
	r.spool.limit, r.spool.deliver = maxPendingEvents, r.deliver
	return r
}

func (r *reporter) add(ctx context.Context, e Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	if !e.Kind.isCount() {
		r.spool.add(report{ctx, e}, e.Kind == StateChanged)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	from := source{e.Kind, e.Recipe, e.Name}
	if _, spooled := r.changes[from]; !spooled {
		r.spool.add(report{ctx, e}, true)
	}
	r.changes[from] += e.Change
}

// takeChange ends the merging, so the next change gets an event of its own.
func (r *reporter) takeChange(from source) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	change := r.changes[from]
	delete(r.changes, from)
	return change
}

func (r *reporter) deliver(batch []report, dropped int) {
	if dropped > 0 {
		r.logger.Warn("a ZooKeeper client's hook is too slow, so events were dropped", "count", dropped)
	}
	for _, next := range batch {
		if e := &next.event; e.Kind.isCount() {
			e.Change = r.takeChange(source{e.Kind, e.Recipe, e.Name})
		}
		ctx := context.WithoutCancel(next.ctx)
		for _, hook := range r.hooks {
			r.call(ctx, hook, next.event)
		}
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
	if r != nil {
		<-r.spool.flushed()
	}
}
