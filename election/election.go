// Package election chooses one leader among processes.
//
// It uses the znodes of Curator's LeaderLatch, or with [WithSelectorLayout]
// those of LeaderSelector, so Go and Java processes can stand in one election.
//
// A term can be lost at any time, because a network can fail at any time. Its
// context then ends before anyone else can lead, so do the leader's work under
// that context. A process that is paused cannot be told: for that, fence writes
// with [recipes.Hold.Token] or [recipes.Hold.Guard].
//
// # Shared types
//
// [Hold] and [LostError] are aliases of types that all recipes share.
// Their methods and fields are described in package recipes, as in
// "go doc github.com/zkdocent/docent/recipes Hold". You need not import it.
package election

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// A Hold is one term of leadership. Its methods are:
//
//	Release() error             lets it go; call this on every Hold, also on one that was lost
//	Abandon() error             is Release with no wait for the server
//	Context() context.Context   ends when it is released or lost, so do the work under this
//	Err() error                 is nil while it lasts, and is right straight after a pause
//	Token() int64               is its fencing token
//	Guard() client.Op           lets a transaction commit only while it lasts
//	Revoked() <-chan struct{}   is closed when someone asks the holder to let go
//	Run(ctx, fn) error          calls fn under it, and then releases it
//
// All recipes share the type, so you need not import the package that describes it in full:
//
//	go doc github.com/zkdocent/docent/recipes.Hold
//
// See [recipes.Hold].
type Hold = recipes.Hold

type (
	// A LostError says that Run's function finished, but its term had not lasted.
	LostError = recipes.LostError
)

var (
	// ErrNoLeader means that the election has no candidate.
	ErrNoLeader = errors.New("there is no leader")
	// ErrHeld means that someone was ahead of TryCampaign, or of a wait that ran out.
	ErrHeld = recipes.ErrHeld
	// ErrLost means that a term ended before its leader resigned.
	ErrLost = recipes.ErrLost
	// ErrReleased is the cause with which a term ends when its leader resigns.
	ErrReleased = recipes.ErrReleased
	// ErrIncompatible means that the other layout, or another recipe, is using the path.
	ErrIncompatible = recipes.ErrIncompatible
	// ErrSequenceExhausted means that the path has run out of ticket numbers.
	ErrSequenceExhausted = recipes.ErrSequenceExhausted
)

// An Election is one process's view of an election, and its candidacy if it
// campaigns. It is safe for concurrent use.
type Election struct {
	client      *client.Client
	path        string
	rule        znodes.Rule
	line        *recipes.Line
	patientLine *recipes.Line // for Run, which waits out any outage

	mu    sync.Mutex
	terms []*Hold // several, if a term is re-entered
}

// An Option configures an Election.
type Option func(*Election)

// WithSelectorLayout uses the znodes of Curator's LeaderSelector, which are a
// mutex's. Everyone on a path must use the same layout.
func WithSelectorLayout() Option {
	return func(e *Election) { e.rule = znodes.Selector }
}

// New returns the election at path. It does no I/O. The id is what others see
// while this process leads, such as its address; it need not be unique, and a
// process that only observes can leave it empty.
func New(c *client.Client, path, id string, opts ...Option) *Election {
	e := &Election{client: c, path: path, rule: znodes.Latch}
	for _, opt := range opts {
		opt(e)
	}
	rule := recipes.Rule(e.rule.For(client.RecipeElection))
	data := recipes.WithData([]byte(id))
	e.line = recipes.NewLine(c, path, rule, data)
	e.patientLine = recipes.NewLine(c.Patient(), path, rule, data)
	return e
}

// Campaign waits to be elected for one term; release the hold to resign. The
// context bounds the wait, not the term. Each call is a new candidate, unless
// its context descends from a term of the same client and path.
func (e *Election) Campaign(ctx context.Context) (*Hold, error) {
	return e.noteTerm(e.line.Acquire(ctx))
}

// TryCampaign leads if there is no other candidate, and otherwise fails with [ErrHeld].
func (e *Election) TryCampaign(ctx context.Context) (*Hold, error) {
	return e.noteTerm(e.line.TryAcquire(ctx))
}

func (e *Election) noteTerm(term *Hold, err error) (*Hold, error) {
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.terms = append(slices.DeleteFunc(e.terms, func(h *Hold) bool { return h.Context().Err() != nil }), term)
	return term, nil
}

// IsLeader reports whether a term won through this value still lasts. It does no
// I/O, and checks the lease against the clock, so it is right after a pause.
func (e *Election) IsLeader() bool {
	e.mu.Lock()
	terms := slices.Clone(e.terms)
	e.mu.Unlock()
	return slices.ContainsFunc(terms, func(h *Hold) bool { return h.Err() == nil })
}

// HoldFrom returns the term of this election that ctx descends from, or nil.
func (e *Election) HoldFrom(ctx context.Context) *Hold { return e.line.HoldFrom(ctx) }

func (e *Election) fail(op string, err error) error {
	return &client.Error{Op: op, Path: e.path, Err: err}
}
