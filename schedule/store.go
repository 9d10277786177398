package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/recipes"
)

const (
	recordNode = "record"
	ordersNode = "orders"

	// farAhead is how far a clock must have been ahead for its record to be corrected. A smaller
	// difference only delays the job, while a correction repeats the periods that have run early.
	farAhead = 10 * time.Minute
)

// errChanged means that a write was refused because the record had changed or gone. The
// store has read it again.
var errChanged = errors.New("the schedule's record has changed")

// A state is all that a schedule stores.
type state struct {
	record record // zero if there is no znode
	orders orders
}

func (s state) equal(other state) bool {
	return s.record == other.record && s.orders.equal(other.orders)
}

// last returns the last attempt of the same kind as a.
func (s state) last(a Attempt) Attempt {
	if a.Triggered {
		return s.orders.Last
	}
	return s.record.Last
}

// end returns the state with the outcome of its running attempt.
func (s state) end(a Attempt) state {
	s.record.Seen = later(s.record.Seen, a.Ended)
	if a.Triggered {
		s.orders.Last = a
	} else {
		s.record = s.record.end(a)
	}
	return s
}

// A store is a schedule's two znodes, and what was last read from them or written to them. One
// goroutine uses it at a time.
//
// Whoever writes the orders writes the record in the same transaction. So the record's version guards
// both, and a watch on the record tells of both.
type store struct {
	client *client.Client
	dir    string

	state
	stat      client.Stat // of the record
	hasOrders bool
}

func newStore(c *client.Client, dir string) *store { return &store{client: c, dir: dir} }

func (s *store) recordPath() string { return syntax.Child(s.dir, recordNode) }
func (s *store) ordersPath() string { return syntax.Child(s.dir, ordersNode) }

func (s *store) exists() bool { return s.record.Format != 0 }

// isFromTheFuture reports whether the record's writer had a clock that was far ahead both of the server's
// and of the one that now shows that time.
func (s *store) isFromTheFuture(now time.Time) bool {
	return s.record.Seen.Sub(later(s.stat.Modified, now)) > farAhead
}

// load reads the record first, so the orders are never older than its version.
func (s *store) load(ctx context.Context) error {
	nodes, err := s.client.GetMany(ctx, s.recordPath(), s.ordersPath())
	if err != nil {
		return err
	}
	var found state
	var recordErr, ordersErr error
	found.record, recordErr = decodeNode(nodes[0], decodeRecord)
	found.orders, ordersErr = decodeNode(nodes[1], decodeOrders)
	if err := cmp.Or(recordErr, ordersErr); err != nil {
		return err
	}
	s.state = found
	s.stat = nodes[0].Stat
	s.hasOrders = nodes[1].Err == nil
	return nil
}

// decodeNode returns the zero value for a node that is missing.
func decodeNode[T any](node client.Entry, decode func([]byte) (T, error)) (value T, _ error) {
	if node.Err != nil {
		return value, errs.Ignore(node.Err, client.ErrNoNode)
	}
	return decode(node.Data)
}

// watch returns a watch that fires at the next change. It is nil if there has been one already.
func (s *store) watch(ctx context.Context) (*client.Watch, error) {
	_, stat, watch, err := s.client.GetW(ctx, s.recordPath())
	if err != nil || stat.Mzxid != s.stat.Mzxid {
		watch.Stop()
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	return watch, nil
}

// plan reads the state, and returns the steps that apply a change to it. There are none if it changes nothing.
func (s *store) plan(ctx context.Context, change func(state) (state, error)) ([]client.Op, error) {
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	if !s.exists() {
		return nil, client.ErrNoNode
	}
	next, err := change(s.state)
	if err != nil || next.equal(s.state) {
		return nil, err
	}
	return s.writes(next)
}

// writes returns the steps that replace the state that the store knows, the record's first. They create
// the orders even if those are empty, so that the node has a replica's ACL and not an operator's.
func (s *store) writes(next state) ([]client.Op, error) {
	data, err := json.Marshal(next.record)
	if err != nil {
		return nil, err
	}
	ops := []client.Op{createOrSet(s.recordPath(), data, s.exists(), s.stat.Version)}
	if s.hasOrders && next.orders.equal(s.orders) {
		return ops, nil
	}
	data, err = json.Marshal(next.orders)
	return append(ops, createOrSet(s.ordersPath(), data, s.hasOrders, client.AnyVersion)), err
}

func createOrSet(path string, data []byte, exists bool, version int32) client.Op {
	if exists {
		return client.SetOp(path, data, version)
	}
	return client.CreateOp(path, data)
}

func isOutdated(err error) bool {
	return errs.IsAny(err, client.ErrBadVersion, client.ErrNoNode, client.ErrNodeExists)
}

// save replaces the state that the store knows, or fails with errChanged. The version
// makes it safe to send again when its reply is lost.
func (s *store) save(ctx context.Context, next state, guards ...client.Op) error {
	writes, err := s.writes(next)
	if err != nil {
		return err
	}
	_, err = recipes.Resend(ctx, func() error {
		results, err := s.client.Multi(ctx, append(guards, writes...)...)
		if err == nil {
			s.state = next
			s.stat = results[len(guards)].Stat
			s.hasOrders = true
		}
		return err
	})
	if !isOutdated(err) {
		return err
	}
	// An equal state is from the write whose reply was lost.
	if err := s.load(ctx); err != nil || s.equal(next) {
		return err
	}
	return errChanged
}

// saveOutcome ends the running attempt, or fails with errChanged if the state has moved on.
func (s *store) saveOutcome(ctx context.Context, a Attempt, guards ...client.Op) error {
	for s.exists() && s.last(a).awaits(a) {
		if err := s.save(ctx, s.end(a), guards...); !errors.Is(err, errChanged) {
			return err
		}
	}
	if s.last(a) != a { // Otherwise a write whose reply was lost has recorded it.
		return errChanged
	}
	return nil
}
