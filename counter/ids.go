package counter

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// ErrRewound means that the counter behind an [IDs] was deleted or lowered, so
// that it would repeat IDs. Set it above every ID in use to go on.
var ErrRewound = errors.New("the counter has gone back")

// IDs hands out numbers that no other IDs on the same counter does. They start
// at 1, rise within one IDs, and may have gaps. It is safe for concurrent use.
type IDs struct {
	counter *Counter
	block   int64

	turn      chans.Slots // guards the rest
	last, end int64       // the last ID handed out, and the last reserved
}

// NewIDs returns a source that reserves block IDs with each write to the counter
// at path. It does no I/O.
func NewIDs(c *client.Client, path string, block int64, opts ...Option) *IDs {
	return &IDs{counter: New(c, path, opts...), block: block, turn: make(chans.Slots, 1)}
}

// Next returns a new ID.
func (s *IDs) Next(ctx context.Context) (int64, error) {
	if err := s.turn.Take(ctx); err != nil {
		return 0, s.counter.fail("take an ID from", err)
	}
	defer s.turn.Give(1)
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
	for floor := s.end; ; {
		end, err := s.counter.writer.do(ctx, func(old int64) (int64, error) {
			if old < floor {
				return 0, fmt.Errorf("%w: from %d to %d", ErrRewound, floor, old)
			}
			return s.counter.width.add(old, s.block)
		})
		if err == nil {
			s.last, s.end = end-s.block, end
		}
		if !errors.Is(err, ErrOutcomeUnknown) || ctx.Err() != nil { // a block in doubt is only a gap
			return err
		}
	}
}
