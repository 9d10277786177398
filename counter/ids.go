package counter

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/errs"
)

// ErrRewound means that the counter behind an [IDs] was deleted or lowered, so
// that it would repeat IDs. Set it above every ID in use to go on.
var ErrRewound = errors.New("the counter has gone back")

// IDs hands out numbers that no other IDs on the same counter does. They start
// at 1, rise within one IDs, and may have gaps. It is safe for concurrent use.
type IDs struct {
	counter *Counter
	block   int64

	lock      *semaphore.Weighted // guards the rest; a caller can stop waiting for it
	last, end int64               // the last ID handed out, and the last reserved
}

// NewIDs returns a source that reserves block IDs with each write to the counter
// at path. It does no I/O.
func NewIDs(c *client.Client, path string, block int64, opts ...Option) *IDs {
	return &IDs{counter: New(c, path, opts...), block: block, lock: semaphore.NewWeighted(1)}
}

// Next returns a new ID.
func (s *IDs) Next(ctx context.Context) (int64, error) {
	if s.lock.Acquire(ctx, 1) != nil {
		return 0, s.counter.fail("take an ID from", errs.FromContext(ctx))
	}
	defer s.lock.Release(1)
	if s.last == s.end {
		if err := s.reserve(ctx); err != nil {
			return 0, s.counter.fail("take an ID from", err)
		}
	}
	s.last++
	return s.last, nil
}

func (s *IDs) reserve(ctx context.Context) error {
	if s.block < 1 {
		return fmt.Errorf("%w: a block of %d IDs", client.ErrBadArguments, s.block)
	}
	floor := s.end
	_, err := again.Redo(ctx, func() error { // If a write in doubt was applied, its block is only a gap.
		end, err := s.counter.change(ctx, func(old int64) (int64, error) {
			if old < floor {
				return 0, fmt.Errorf("%w: from %d to %d", ErrRewound, floor, old)
			}
			return s.counter.width.Add(old, s.block)
		})
		if err == nil {
			s.last, s.end = end-s.block, end
		}
		return err
	})
	return err
}
