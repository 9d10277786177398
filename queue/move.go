package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
)

// moveStep is how many items one transaction moves at most.
const moveStep = 100

// Move moves the items with these IDs to the back of another queue on the same client, and returns how
// many it has moved. Use it to replay dead letters, whose IDs [Queue.Peek] shows.
//
// Each item leaves this queue and enters the other in one transaction, so it is never in both or in
// neither. It keeps its data and its priority, or its due time if the other queue has delays. It gets a
// new ID, has had no attempt, and is no dead letter any more.
//
// Move passes over an item that it cannot move, and goes on. The error then names the first few, and
// matches [ErrNotFound], [ErrHeld] or [ErrMalformed]. Any other error, such as [ErrFull], ends the call.
// After [ErrOutcomeUnknown] more items may have moved than it says. It is always safe to call Move again.
func (q *Queue) Move(ctx context.Context, to *Queue, ids ...string) (moved int, _ error) {
	m := mover{from: q, to: to, wanted: make(map[string]string, len(ids))}
	for _, id := range ids {
		m.wanted[id] = nameIn(id)
	}
	err := m.run(ctx)
	return m.moved, q.fail("move from", err)
}

// MoveAll is Move for every item that the queue has when it is called, in the order of delivery. An item
// that a consumer removes meanwhile is no error.
func (q *Queue) MoveAll(ctx context.Context, to *Queue) (moved int, _ error) {
	m := mover{from: q, to: to, all: true}
	err := m.run(ctx)
	return m.moved, q.fail("move from", err)
}

// A mover is one call of Move or MoveAll. It claims the items as a consumer would, and acknowledges them
// in the transaction that puts them.
type mover struct {
	from, to *Queue
	all      bool
	wanted   map[string]string // the names of the items that have yet to be found, by ID

	pin    pin
	moved  int
	passed []error // why each item was passed over
}

func (m *mover) run(ctx context.Context) error {
	if err := m.from.checkPartner(m.to, "the target"); err != nil {
		return err
	}
	found, err := m.from.listNow(ctx)
	if err != nil {
		return err
	}
	m.pin = pin{generation: found.generation}
	for entries := range slices.Chunk(m.among(found.entries), moveStep) {
		err := m.moveOrDivide(ctx, entries)
		if errors.Is(err, errReplaced) { // All the items that were listed have gone.
			break
		}
		if err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.wanted)) {
		m.passed = append(m.passed, fmt.Errorf("%w: %q", ErrNotFound, id))
	}
	return m.report()
}

// among returns the entries that may have to move.
func (m *mover) among(entries []*entry) []*entry {
	names := make(map[string]bool, len(m.wanted))
	for _, name := range m.wanted {
		names[name] = true
	}
	return keep(entries, func(e *entry) bool { return m.all || names[e.name] })
}

// read gives content to the entries that are to move, and returns those.
func (m *mover) read(ctx context.Context, entries []*entry) (movable []*entry, _ error) {
	nodes, err := m.from.readItems(ctx, entries)
	for i, node := range nodes {
		e := *entries[i] // The listing must not keep the data of a long queue in memory.
		e.content = m.from.contentOf(node)
		_, isWanted := m.wanted[idOf(e.name, node.Stat)]
		switch {
		case errors.Is(node.Err, client.ErrNoNode), !m.all && !isWanted:
		case e.content.err != nil:
			m.passOver(&e, malformed(&e, e.content.err))
		case len(e.content.items) > 0:
			movable = append(movable, &e)
		}
	}
	return movable, err
}

// moveOrDivide moves the entries together. If one of them may stand in the way, it tries each half.
func (m *mover) moveOrDivide(ctx context.Context, entries []*entry) error {
	entries, err := m.read(ctx, entries)
	if err != nil || len(entries) == 0 {
		return err
	}
	err = m.move(ctx, entries)
	if !contested(err) && !errs.IsAny(err, ErrTooLarge, ErrFull, client.ErrNoAuth) {
		return err
	}
	if half := len(entries) / 2; half > 0 {
		if err := m.moveOrDivide(ctx, entries[:half]); err != nil {
			return err
		}
		return m.moveOrDivide(ctx, entries[half:])
	}
	e := entries[0]
	switch {
	case errors.Is(err, client.ErrNoNode): // A consumer has removed it.
	case contested(err):
		m.passOver(e, fmt.Errorf("%w: a consumer has %q", ErrHeld, idOf(e.name, e.content.stat)))
	case errors.Is(err, ErrTooLarge):
		m.passOver(e, malformed(e, err))
	default:
		return err
	}
	return nil
}

func (m *mover) passOver(e *entry, reason error) {
	delete(m.wanted, idOf(e.name, e.content.stat))
	m.passed = append(m.passed, reason)
}

// move moves all the entries or none.
func (m *mover) move(ctx context.Context, entries []*entry) error {
	items, err := m.from.claim(ctx, &m.pin, entries)
	if len(items) == 0 {
		return cmp.Or(err, ErrLost)
	}
	var moving []newItem
	for _, e := range entries {
		moving = append(moving, marked(m.to.markFor(e), e.content.items)...)
	}
	err = m.from.remove(ctx, items, func(ops []client.Op) error {
		return m.to.put(ctx, m.to.puts, moving, ops...)
	})
	if err != nil {
		m.from.giveBack(items)
		return err
	}
	m.moved += len(moving)
	for _, it := range items {
		delete(m.wanted, it.ID)
	}
	return nil
}

func (m *mover) report() error {
	const named = 5
	if len(m.passed) > named {
		return errors.Join(append(m.passed[:named:named], fmt.Errorf("and %d more items", len(m.passed)-named))...)
	}
	return errors.Join(m.passed...)
}

// checkPartner fails unless items can move from q to other in one transaction.
func (q *Queue) checkPartner(other *Queue, role string) error {
	if other == nil || !calls.SameClient(other.client, q.client) || other.dir == q.dir {
		return fmt.Errorf("%w: %s must be another queue on the same client", client.ErrBadArguments, role)
	}
	return other.invalid
}
