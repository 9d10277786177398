package shard

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/recipes"
)

const (
	// gatherTime is how long the assigner waits before it acts on a change. Workers that
	// come or go together then cost one plan, and no shard starts only to move at once.
	gatherTime = 200 * time.Millisecond

	// writesPerTransaction keeps a plan for any number of workers within a request's size.
	writesPerTransaction = 256
)

// assign keeps the assignments in step with the workers for one term as the assigner. It
// remembers nothing, so the next assigner can take over at any point.
func (w *Worker) assign(ctx context.Context, term *recipes.Hold) error {
	mirror, err := recipes.NewMirror(w.client, recipes.ScopeChildren, w.layout.workers(), w.layout.assignments(), w.layout.drains())
	if err != nil {
		return err
	}
	changed := chans.NewBell()
	var ringer sync.WaitGroup
	defer ringer.Wait()
	defer mirror.Close()
	ringer.Go(func() {
		for range mirror.Updates(ctx) {
			changed.Ring()
		}
	})

	for ctx.Err() == nil {
		r, err := w.revise(mirror.Entries())
		if err == nil && len(r.writes) == 0 {
			r.awaitChange(ctx, changed)
		} else if err == nil && chans.Sleep(ctx, gatherTime) && !mirror.Stale() {
			if r, err = w.revise(mirror.Entries()); err == nil {
				err = w.commit(ctx, term, r)
			}
		}
		if err != nil && !overtaken(err) {
			return unlessEnded(ctx, err)
		}
	}
	return nil
}

// A revision is what it takes to bring the assignments up to date.
type revision struct {
	writes    []client.Op
	parent    *client.Stat // of the assignments, when they were read; nil if it is missing
	graceEnds time.Time    // when the next revision is due if nothing changes; zero for never
}

func (r revision) awaitChange(ctx context.Context, changed chans.Bell) {
	var due <-chan time.Time
	if !r.graceEnds.IsZero() {
		due = time.After(time.Until(r.graceEnds))
	}
	select {
	case <-changed:
	case <-due:
	case <-ctx.Done():
	}
}

// revise writes only to the assignments that change, so no other worker hears of it.
func (w *Worker) revise(entries []client.Entry) (r revision, _ error) {
	present, old, nodes := map[string]member{}, map[string]assignment{}, map[string]client.Entry{}
	var drained []string
	for _, entry := range entries {
		if id, ok := idIn(w.layout.drains(), entry.Path); ok { // The name says all, so the node need not be readable.
			drained = append(drained, id)
			continue
		}
		_, isWorker := idIn(w.layout.workers(), entry.Path)
		if entry.Err != nil {
			if isWorker || entry.Path == w.layout.drains() { // A worker or an operator with the wrong ACL must not stop the others. The mirror has logged it.
				continue
			}
			return r, entry.Err
		}
		if id, ok := w.layout.workerIn(entry); ok {
			if m := decodeMember(entry.Data); !m.Stopping {
				present[id] = m
			}
		} else if id, ok := idIn(w.layout.assignments(), entry.Path); ok {
			old[id], nodes[id] = decodeAssignment(entry.Data).among(w.count), entry
		} else if entry.Path == w.layout.assignments() {
			r.parent = &entry.Stat
		} else if ours := encode(settings{w.count}); entry.Path == w.layout.workers() && !bytes.Equal(entry.Data, ours) {
			// Someone has overwritten the count, which would let in workers with another.
			r.writes = append(r.writes, client.SetOp(entry.Path, ours, entry.Stat.Version))
		}
	}

	for _, id := range drained { // To the plan, such a worker has never been there.
		delete(present, id)
		delete(old, id)
	}
	var next map[string]assignment
	next, r.graceEnds = plan(w.count, present, old, time.Now())
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[id]
		a, stays := next[id]
		if data := encode(a); stays && !bytes.Equal(data, node.Data) {
			r.writes = append(r.writes, client.SetOp(node.Path, data, node.Stat.Version))
		} else if !stays && len(node.Data) > 0 { // A commit empties an assignment that it cannot delete.
			r.writes = append(r.writes, client.DeleteOp(node.Path, node.Stat.Version))
		}
		delete(next, id)
	}
	for _, id := range slices.Sorted(maps.Keys(next)) {
		r.writes = append(r.writes, client.CreateOp(w.layout.assignment(id), encode(next[id])))
	}
	return r, nil
}

// commit raises the version of the assignments' parent with each transaction. So a revision
// is refused if it was made from a copy that lacked an earlier one.
func (w *Worker) commit(ctx context.Context, term *recipes.Hold, r revision) error {
	dir := w.layout.assignments()
	fence, version := client.CreateOp(dir, nil), int32(0)
	if r.parent != nil {
		fence, version = client.SetOp(dir, nil, r.parent.Version), r.parent.Version+1
	}
	for writes := range slices.Chunk(r.writes, writesPerTransaction) {
		_, err := w.client.Multi(ctx, append([]client.Op{term.Guard(), fence}, writes...)...)
		if refused := (*client.Error)(nil); errors.Is(err, client.ErrNotEmpty) && errors.As(err, &refused) {
			// Someone has put a node under an assignment, which must not stop every assigner in
			// turn. The next revision does the rest.
			_, err = w.client.Multi(ctx, term.Guard(), fence, client.SetOp(refused.Path, nil, client.AnyVersion))
			return err
		} else if err != nil {
			return err
		}
		fence, version = client.SetOp(dir, nil, version), version+1
	}
	return nil
}
