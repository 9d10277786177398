package schedule

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// errChanged means that a write was refused because the record had changed or gone. The
// store has read it again.
var errChanged = errors.New("the schedule's record has changed")

// A store is the record's znode, and what was last read from it or written to it. One
// goroutine uses it at a time.
type store struct {
	client  *client.Client
	path    string
	record  record // zero if there is no znode
	version int32
}

func newStore(c *client.Client, dir string) *store {
	return &store{client: c, path: path.Join(dir, "record")}
}

func (s *store) exists() bool { return s.record.Format != 0 }

func (s *store) load(ctx context.Context) error { return s.keep(s.client.Get(ctx, s.path)) }

// watch is load with a watch, which is nil if there is no znode.
func (s *store) watch(ctx context.Context) (*client.Watch, error) {
	data, stat, watch, err := s.client.GetW(ctx, s.path)
	return watch, s.keep(data, stat, err)
}

// keep takes in the result of a read.
func (s *store) keep(data []byte, stat client.Stat, err error) error {
	var r record
	if err == nil {
		r, err = decodeRecord(data)
	}
	if err = errs.Ignore(err, client.ErrNoNode); err == nil {
		s.record, s.version = r, stat.Version
	}
	return err
}

// save replaces the record that the store knows, or fails with errChanged. The version
// makes it safe to send again when its reply is lost.
func (s *store) save(ctx context.Context, r record, guards ...client.Op) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	write := client.CreateOp(s.path, data)
	if s.exists() {
		write = client.SetOp(s.path, data, s.version)
	}
	_, err = recipes.Resend(ctx, func() error {
		results, err := s.client.Multi(ctx, append(guards, write)...)
		if err == nil {
			s.record, s.version = r, results[len(guards)].Stat.Version
		}
		return err
	})
	if !errs.IsAny(err, client.ErrBadVersion, client.ErrNoNode, client.ErrNodeExists) {
		return err
	}
	found, stat, err := s.client.Get(ctx, s.path)
	// Equal data is from the write whose reply was lost.
	if err := s.keep(found, stat, err); err != nil || bytes.Equal(found, data) {
		return err
	}
	return errChanged
}

// saveOutcome ends the running attempt, or fails with errChanged if the record has moved on.
func (s *store) saveOutcome(ctx context.Context, a Attempt, guards ...client.Op) error {
	for s.record.awaits(a) {
		if err := s.save(ctx, s.record.end(a), guards...); !errors.Is(err, errChanged) {
			return err
		}
	}
	if s.record.Last != a { // Otherwise a write whose reply was lost has recorded it.
		return errChanged
	}
	return nil
}
