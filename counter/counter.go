package counter

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/combine"
	"github.com/zkdocent/docent/internal/integer"
	"github.com/zkdocent/docent/internal/share"
)

var (
	// ErrOverflow refuses a value that the counter's width cannot hold, or whose
	// eight bytes would read as a number in text.
	ErrOverflow = integer.ErrOverflow
	// ErrMalformed means that the node's data is text, or not of the counter's width.
	ErrMalformed = integer.ErrMalformed
	// ErrOutcomeUnknown means that the context or the session ended after the
	// write was sent. It was applied once, or not at all.
	ErrOutcomeUnknown = client.ErrOutcomeUnknown
)

// An Option configures a counter.
type Option func(*cell)

// WithInt32 stores four bytes, as Curator's SharedCount and
// DistributedAtomicInteger do, and so limits the value to an int32.
func WithInt32() Option { return func(p *cell) { p.width = integer.Width32 } }

// A cell is where a counter is stored, and how.
type cell struct {
	client *client.Client
	path   string
	width  integer.Width
}

// A Counter is an integer in one znode. A missing node counts as zero. It is
// safe for concurrent use.
type Counter struct {
	cell
	writer *combine.Writer[*change]
}

// A writerKey is the same for the counters of one client that can share their writes.
type writerKey struct {
	path  string
	width integer.Width
}

// New does no I/O. A bad path shows in the first call.
func New(c *client.Client, path string, opts ...Option) *Counter {
	p := cell{client: c, path: path, width: integer.Width64}
	for _, opt := range opts {
		opt(&p)
	}
	writer := share.Keep(calls.Shared(c), writerKey{p.path, p.width}, func() *combine.Writer[*change] {
		s := &store{cell: p}
		return combine.NewWriter(c, s.update)
	})
	return &Counter{p, writer}
}

// A change is one call's part in a write.
type change struct {
	apply func(old int64) (int64, error)
	value int64 // that apply has given last
}

// change returns the value that apply gave in the write that took effect.
func (c *Counter) change(ctx context.Context, apply func(old int64) (int64, error)) (int64, error) {
	ch := &change{apply: apply}
	if err := c.writer.Do(ctx, ch); err != nil {
		return 0, err
	}
	return ch.value, nil
}

// Add adds delta and returns the new value. Concurrent calls on one client are
// combined into one write, and each gets the value just after its own delta.
func (c *Counter) Add(ctx context.Context, delta int64) (int64, error) {
	value, err := c.change(ctx, func(old int64) (int64, error) { return c.width.Add(old, delta) })
	return value, c.fail("add to", err)
}

// Set replaces the value.
func (c *Counter) Set(ctx context.Context, value int64) error {
	err := c.width.Check(value)
	if err == nil {
		_, err = c.change(ctx, func(int64) (int64, error) { return value, nil })
	}
	return c.fail("set", err)
}

var errDiffers = errors.New("the value differs")

// CompareAndSet replaces the value if it is expected, and reports whether it was.
//
// A missing or empty node counts as zero. A comparison that fails creates nothing.
func (c *Counter) CompareAndSet(ctx context.Context, expected, value int64) (bool, error) {
	_, err := c.change(ctx, func(old int64) (int64, error) {
		if old != expected {
			return 0, errDiffers
		}
		return value, c.width.Check(value)
	})
	if errors.Is(err, errDiffers) {
		return false, nil
	}
	return err == nil, c.fail("compare and set", err)
}

// Get returns a value that includes every write which finished before the call.
func (c *Counter) Get(ctx context.Context) (int64, error) {
	err := c.client.CatchUp(ctx, c.path)
	var current snapshot
	if err == nil {
		current, err = c.read(ctx)
	}
	if errors.Is(err, client.ErrNoNode) {
		return 0, nil
	}
	return current.value, c.fail("read", err)
}

// A snapshot is the node as it was last seen.
type snapshot struct {
	value int64
	stat  client.Stat
}

func (p cell) read(ctx context.Context) (snapshot, error) {
	data, stat, err := p.client.Get(ctx, p.path)
	if err != nil {
		return snapshot{}, err
	}
	value, err := p.decode(data, stat)
	if err != nil {
		return snapshot{}, err
	}
	return snapshot{value, stat}, nil
}

// decode refuses a node that still has the text that it was created with. Data that was
// written later may be a value that happens to spell a word. Docent creates a counter with a
// zero and then writes to it, so every value that it has stored is read.
func (p cell) decode(data []byte, stat client.Stat) (int64, error) {
	rewritten := stat.Version != 0 || stat.Mzxid != stat.Czxid // The version alone can wrap round to 0.
	if !rewritten && integer.Printable(data) {
		return 0, fmt.Errorf("%w: it was created with %d bytes of text, not a binary integer", ErrMalformed, len(data))
	}
	return p.width.Decode(data)
}

func (p cell) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op + " counter", Path: p.path, Err: err}
}
