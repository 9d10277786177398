package recipes

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A Line grants holds in the order of sequential tickets under one path. It
// keeps no state of its own, and is safe for concurrent use.
type Line line.Line

func (l *Line) inner() *line.Line { return (*line.Line)(l) }

// NewLine does no I/O. A bad path or rule shows in the first call.
func NewLine(c *client.Client, path string, rule Rule, opts ...Option) *Line {
	return (*Line)(line.New(c, path, znodes.Rule(rule), opts...))
}

// Path returns the path under which the tickets stand.
func (l *Line) Path() string { return l.inner().Path() }

// Acquire re-enters the hold that ctx descends from, or takes a ticket and waits
// for the front. The context bounds the wait, not the hold. After an error the
// ticket is gone, or will go.
//
// A limit in the retry policy applies until the caller has a ticket. From then
// on it waits through any outage, and joins again at the back if its session
// expires or its ticket is deleted.
func (l *Line) Acquire(ctx context.Context) (*Hold, error) {
	return asHold(l.inner().Contest().Acquire(ctx))
}

// TryAcquire is Acquire, but fails with [ErrHeld] if anyone is ahead.
func (l *Line) TryAcquire(ctx context.Context) (*Hold, error) {
	return asHold(l.inner().Contest().TryAcquire(ctx))
}

// Do acquires, and calls [Hold.Run]. Its options override the line's. Calls that
// re-enter the same exclusive hold run one at a time.
func (l *Line) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return l.inner().Contest().Do(ctx, fn, opts...)
}

// HoldFrom returns the innermost unreleased hold on this line that ctx descends
// from, or nil. A shared hold does not count for an exclusive line.
func (l *Line) HoldFrom(ctx context.Context) *Hold { return (*Hold)(l.inner().HoldFrom(ctx)) }

// Contenders returns who holds and who waits, in ticket order. It sees every
// change that finished before the call, so it needs a server with a quorum.
func (l *Line) Contenders(ctx context.Context) ([]Contender, error) {
	found, err := l.inner().Contenders(ctx)
	return znodes.ContendersAs[Contender](found), err
}

// Front returns the first of the Contenders, or nil, and does not read the others.
func (l *Line) Front(ctx context.Context) (*Contender, error) {
	front, err := l.inner().Front(ctx)
	return (*Contender)(front), err
}

// A Contender is a ticket that holds or waits.
type Contender struct {
	Path  string // of its node
	Kind  Kind
	Holds bool
	Token int64
	Age   time.Duration // from the server's clock to this host's

	// Someone has asked it to let go.
	Revoked bool
	// That request has taken the place of its data, so it no longer says who it is.
	// Curator asks in this way, and has to be asked so. See lock.Revoke.
	Overwritten bool

	// Who it says it is. Curator gives only an IP address, or a text of its
	// user's, which is shown as the label. Escape these before you print them.
	Host  string
	PID   int
	Label string
	Data  []byte // from which they were read
}
