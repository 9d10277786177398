package recipes

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/latest"
)

// A PresenceStatus says how a [Presence] stands.
type PresenceStatus struct {
	Current bool  // its own node stands, with the newest data
	Err     error // what is in the way; nil while a write is merely under way

	lasting bool // Err is not expected to pass by itself
}

// A Presence keeps one ephemeral node in being, with the data that it was last
// given: through new sessions, and when others delete or overwrite it.
//
// It never removes another owner's node, but waits until that goes. It grants
// nothing exclusive, so it keeps no lease. It is safe for concurrent use.
type Presence struct {
	client  *client.Client
	path    string
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	wake    chans.Bell
	status  latest.Value[PresenceStatus]
	refusal error // of the node's deletion; set when the workers have ended

	mu    sync.Mutex
	data  []byte
	epoch uint64 // rises when data is replaced, which outdates a check that is under way
}

// NewPresence starts to keep a node at path, under container parents. It does
// not wait; see [Presence.Wait]. It runs until it or the client is closed.
func NewPresence(c *client.Client, path string, data []byte) (*Presence, error) {
	p := &Presence{client: c, path: path, data: bytes.Clone(data), wake: chans.NewBell()}
	if err := calls.ValidateCreate(c, path, data); err != nil {
		return nil, err
	}
	p.life, p.stop = context.WithCancel(context.Background())
	p.workers.Go((&keeper{Presence: p}).run)
	return p, nil
}

// Wait waits until the node stands with the newest data. It fails if the server
// refuses the node, and with [ErrTaken] if another's node is there to stay. One
// that a crashed process may have left gets two session timeouts to expire.
// The Presence keeps trying after an error.
//
// If the node in the way is persistent, or belongs to the same session, Wait fails at once. If it
// is from a session that this client has given up, the Presence waits until the client has ended
// that session.
func (p *Presence) Wait(ctx context.Context) error {
	if err := p.wait(ctx); err != nil {
		return &client.Error{Op: "keep", Path: p.path, Err: err}
	}
	return nil
}

func (p *Presence) wait(ctx context.Context) error {
	if err := again.AwaitConnection(ctx, p.life, p.client); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var status PresenceStatus
	for status = range p.status.Observe(ctx) {
		if status.Current || status.lasting {
			return status.Err
		}
	}
	if status.Err != nil {
		return fmt.Errorf("%w: %w", errs.FromContext(ctx), status.Err)
	}
	return errs.FromContext(ctx)
}

// Set replaces the data, and waits as Wait does. After an error that matches
// [client.ErrOutcomeUnknown], the data is written as soon as it can be.
func (p *Presence) Set(ctx context.Context, data []byte) error {
	if err := calls.ValidateCreate(p.client, p.path, data); err != nil {
		return err
	}
	err := errs.FromContext(ctx)
	if p.life.Err() != nil {
		err = again.WhyStopped(p.client)
	}
	if err == nil {
		p.want(bytes.Clone(data))
		if err = p.wait(ctx); err == nil {
			return nil
		}
		err = fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
	return &client.Error{Op: "update", Path: p.path, Err: err}
}

// Status returns how the node stands now.
func (p *Presence) Status() PresenceStatus { return p.status.Get() }

// Observe returns a channel that starts with the current status, and keeps only
// the newest for a slow reader. It closes when ctx ends or p is closed.
func (p *Presence) Observe(ctx context.Context) <-chan PresenceStatus { return p.status.Observe(ctx) }

// Close deletes the node for good. It waits half a second at most, and finishes
// in the background if it must. It fails only if the server refuses.
func (p *Presence) Close() error {
	p.stop()
	p.workers.Wait()
	return p.refusal
}

// want replaces the data, and voids the status and any check that is under way.
func (p *Presence) want(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.data = data
	if p.life.Err() == nil {
		p.epoch++
		p.status.Set(PresenceStatus{Err: p.status.Get().Err})
		p.wake.Ring()
	}
}

func (p *Presence) goal() (data []byte, epoch uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.data, p.epoch
}

// report sets the status that a check has found, unless the data has been replaced since.
func (p *Presence) report(epoch uint64, status PresenceStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if epoch == p.epoch && (!status.Current || !p.status.Get().Current) {
		p.status.Set(status)
	}
}
