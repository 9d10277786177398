package hold

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
)

// A Stopwatch times a wait, and then the holds that it won, for the hooks of
// [client.WithHook]. A [Contest] has its own.
type Stopwatch struct {
	client  *client.Client
	recipe  client.Recipe
	path    string
	started time.Time
}

// StartWait starts a Stopwatch, unless recipe is empty.
func StartWait(c *client.Client, recipe client.Recipe, path string) Stopwatch {
	if recipe == "" {
		return Stopwatch{}
	}
	return Stopwatch{c, recipe, path, time.Now()}
}

// EndWait reports the wait, which failed if err is not nil.
func (s Stopwatch) EndWait(ctx context.Context, err error) { s.report(ctx, client.WaitEnded, err) }

// Follow counts and times h from now on, and reports its end. It ignores nil. Call it
// once for a hold, before anyone can release that.
func (s Stopwatch) Follow(h *Hold) {
	if s.client == nil || h == nil {
		return
	}
	s.started = time.Now()
	countHolds(s.client, s.recipe, +1)
	h.mu.Lock()
	h.stopwatch = s
	h.mu.Unlock()
	if cause := context.Cause(h.ctx); cause != nil {
		h.reportEnd(cause)
	}
}

func (s Stopwatch) endHold(ctx context.Context, err error) {
	s.report(ctx, client.HoldEnded, err)
	countHolds(s.client, s.recipe, -1)
}

// Announce lets hooks start a recipe's metrics at zero, ahead of its first event.
func Announce(c *client.Client, recipe client.Recipe) { countHolds(c, recipe, 0) }

func countHolds(c *client.Client, recipe client.Recipe, change int) {
	if recipe != "" {
		c.Report(context.Background(), client.Event{Kind: client.HoldsChanged, Recipe: recipe, Change: change})
	}
}

func (s Stopwatch) report(ctx context.Context, kind client.EventKind, err error) {
	if s.client != nil {
		now := time.Now()
		s.client.Report(ctx, client.Event{Kind: kind, Time: now, Duration: now.Sub(s.started), Recipe: s.recipe, Path: s.path, Err: err})
	}
}
