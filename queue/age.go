package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// measureInterval is how often Consume reports the backlog.
const measureInterval = 15 * time.Second

// reportBacklog tells the client's hooks of the backlog until ctx ends. It does not depend on the takes,
// since the backlog matters most when every call hangs.
func (q *Queue) reportBacklog(ctx context.Context) {
	if !calls.HasHooks(q.client) {
		return
	}
	for q.readerLock.Acquire(ctx, 1) == nil {
		length, age, err := q.reader.measure(ctx)
		q.readerLock.Release(1)
		if err == nil { // The takes meet the same errors, and report them.
			q.client.Report(ctx, client.Event{
				Kind: client.BacklogMeasured, Recipe: client.RecipeQueue, Path: q.dir, Count: length, Duration: age,
			})
		}
		chans.Sleep(ctx, measureInterval)
	}
}

// measure returns the number of items, and for how long the oldest has been due. Any item that the
// backlog lacks is newer than those that it has, so it lists only if it knows of none.
func (r *reader) measure(ctx context.Context) (length int, age time.Duration, _ error) {
	r.reviewDeliveries()
	r.takeEvents()
	dirs, err := r.client.GetMany(ctx, r.dir, r.workDir())
	if err != nil {
		return 0, 0, err
	}
	stat := dirs[0].Stat
	length = stat.NumChildren
	if !errors.Is(dirs[1].Err, client.ErrNoNode) { // The work directory is a child too.
		length = max(length-1, 0)
	}
	since, err := r.oldest(ctx)
	if err == nil && (since.IsZero() || stat.Czxid != r.backlog.generation) {
		if err := r.update(ctx); err != nil {
			return 0, 0, err
		}
		since, err = r.oldest(ctx)
	}
	if !since.IsZero() {
		age = max(time.Since(since), 0)
	}
	return length, age, err
}

// oldest returns when the oldest known item fell due, or zero. A claimed one counts too. With delays
// it goes by the item that is to be delivered first.
func (r *reader) oldest(ctx context.Context) (time.Time, error) {
	now := time.Now().UnixMilli()
	entries := keep(r.backlog.entries, func(e *entry) bool { return e.state != gone && e.due <= now })
	if !r.delayed {
		slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.number, b.number) })
	}
	for step := firstCheck; len(entries) > 0; step = min(2*step, maxBatch) {
		next := entries[:min(step, len(entries))]
		entries = entries[len(next):]
		left, err := r.dropGone(ctx, next)
		if err != nil {
			return time.Time{}, err
		}
		for _, e := range left {
			exists, stat, err := r.client.Exists(ctx, r.itemPath(e.name))
			if exists || errs.Ignore(err, client.ErrNoAuth) != nil {
				return e.readyAt(stat.Created), err
			}
		}
	}
	return time.Time{}, nil
}
