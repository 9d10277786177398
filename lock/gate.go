package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/recipes"
)

const (
	// gateTimeout is how long an attempt that does not wait for a permit stays at a
	// gate that does not move. Passing it takes a few round trips.
	gateTimeout = 5 * time.Second

	// gatePoll is how often such an attempt counts the permits meanwhile. A watch would
	// send every one of them a listing for each permit that comes or goes.
	gatePoll = 100 * time.Millisecond
)

// enterGate queues at the gate, and looks out meanwhile for a reason to leave:
// the caller that is inside may stay for as long as all permits are taken.
func (p pool) enterGate(ctx context.Context, bid recipes.Bid) (*Hold, error) {
	queuing, leave := context.WithCancel(WithoutHold(ctx))
	reason := make(chan error, 1)
	go func() {
		lookOut := p.checkLimit
		if !bid.Wait {
			lookOut = p.awaitFull
		}
		err := lookOut(queuing)
		reason <- err
		if err != nil {
			leave()
		}
	}()
	gate, err := recipes.NewLine(p.client, p.gateDir(), recipes.Rule(znodes.Mutex), recipes.WithData(bid.Data)).Acquire(queuing)
	leave()
	if why := <-reason; why != nil && errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil, why
	}
	return gate, err
}

// checkLimit fails if the permits are not of this semaphore. It looks only once, so that
// a release wakes no herd of waiters.
func (p pool) checkLimit(ctx context.Context) error {
	p.client = p.client.Patient()
	if _, err := p.count(ctx); err == nil { // The count may be old, but only a reason to leave needs to be current.
		return nil
	}
	if err := p.client.CatchUp(ctx, p.path); err != nil {
		return err
	}
	_, err := p.count(ctx)
	return err
}

// awaitFull fails with ErrHeld once no permit is left, or the gate stands still.
func (p pool) awaitFull(ctx context.Context) error {
	if err := p.client.CatchUp(ctx, p.path); err != nil {
		return err
	}
	if _, err := p.count(ctx); err != nil { // The permits may belong to another recipe or limit.
		return err
	}
	var last int64
	moved := time.Now()
	for {
		change, err := p.checkRoom(ctx)
		switch {
		case err != nil:
			return err
		case change != last:
			last, moved = change, time.Now()
		case time.Since(moved) >= gateTimeout:
			return fmt.Errorf("%w: the inner mutex has not moved for %v", ErrHeld, gateTimeout)
		}
		select {
		case <-time.After(gatePoll):
		case <-ctx.Done():
			return errs.FromContext(ctx)
		}
	}
}

// checkRoom fails with ErrHeld if no permit is left. It lists them only if their directory
// has enough children for that. It returns the zxid at which one last came or went.
func (p pool) checkRoom(ctx context.Context) (change int64, _ error) {
	var (
		reading  sync.WaitGroup
		n        int
		limitErr error
	)
	reading.Go(func() { n, limitErr = p.readLimit(ctx) }) // The two reads share a round trip.
	stat, err := share.Read(ctx, calls.Shared(p.client), p.key(), func() (client.Stat, error) {
		_, stat, err := p.client.Exists(ctx, p.permitsDir())
		return stat, err
	})
	reading.Wait()
	if err = cmp.Or(err, limitErr); err != nil || stat.NumChildren < n {
		return stat.Pzxid, err
	}
	count, err := p.count(ctx)
	if err == nil && count >= n {
		err = ErrHeld
	}
	return stat.Pzxid, err
}

// count returns how many permits there are. Callers that ask at the same time share a listing.
func (p pool) count(ctx context.Context) (int, error) {
	return share.Read(ctx, calls.Shared(p.client), p.key(), func() (int, error) {
		names, err := calls.Names(ctx, p.client, p.permitsDir())
		if err != nil {
			return 0, err
		}
		count, _, err := p.limit.countPermits(names)
		return count, err
	})
}
