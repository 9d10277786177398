package owned

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// wornVersion retires a receipt long before its version wraps round to AnyVersion.
const wornVersion = math.MaxInt32 / 2

// A receiptPool keeps a session's receipts between loans. While it has any, a goroutine
// deletes those that have been idle for a tenth of the session timeout.
//
// Receipts count towards the limit on a session's ephemeral nodes, so the pool is bounded
// in the same unit, the bytes of their paths. That is about 1,500 loans by default. Writers
// wait for a loan in order. One directory gets a quarter at most, so its writers cannot keep
// those of the others waiting.
type receiptPool struct {
	registry *Registry
	size     int64               // of the receipts on loan, and as much again of idle ones
	loans    *semaphore.Weighted // of size

	mu       sync.Mutex            // may be held while calling package session
	shares   map[string]*dirShare  // of the directories that have a borrower
	idle     map[string][]*Receipt // by directory; the one that was used last comes last
	idleSize int64
	trimming bool // the goroutine runs
}

// A dirShare bounds the loans in one directory.
type dirShare struct {
	loans     *semaphore.Weighted
	borrowers int // that have a loan or wait for one
}

func (p *receiptPool) init(r *Registry) {
	p.registry, p.size = r, int64(r.session.Config().MaxRequestSize/8)
	p.loans, p.shares, p.idle = semaphore.NewWeighted(p.size), make(map[string]*dirShare), make(map[string][]*Receipt)
}

// sizeIn returns what a receipt under dir counts for.
func (p *receiptPool) sizeIn(dir string) int64 {
	const name = 64
	return min(int64(len(p.registry.session.Config().Root)+len(dir)+name), p.size/4)
}

// borrow is take, once it is the caller's turn.
func (p *receiptPool) borrow(ctx context.Context, caller session.Caller, dir string, req wire.Request) (*Receipt, error) {
	endLoan, ok := p.awaitLoan(ctx, dir)
	if !ok {
		return nil, caller.Interruption(ctx)
	}
	r, err := p.take(ctx, caller, dir, req)
	if err != nil {
		endLoan()
		return nil, err
	}
	r.endLoan = endLoan
	return r, nil
}

// awaitLoan fails if ctx ends. It need not heed the session: when that ends, so does
// every loan.
func (p *receiptPool) awaitLoan(ctx context.Context, dir string) (end func(), ok bool) {
	p.mu.Lock()
	share := p.shares[dir]
	if share == nil {
		share = &dirShare{loans: semaphore.NewWeighted(p.size / 4)}
		p.shares[dir] = share
	}
	share.borrowers++
	p.mu.Unlock()
	leave := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		share.borrowers--
		if share.borrowers == 0 {
			delete(p.shares, dir)
		}
	}

	size := p.sizeIn(dir)
	if share.loans.Acquire(ctx, size) != nil {
		leave()
		return nil, false
	}
	if p.loans.Acquire(ctx, size) != nil {
		share.loans.Release(size)
		leave()
		return nil, false
	}
	return func() {
		p.loans.Release(size)
		share.loans.Release(size)
		leave()
	}, true
}

// take returns an idle receipt under dir, or creates one. Call giveBack afterwards.
func (p *receiptPool) take(ctx context.Context, caller session.Caller, dir string, req wire.Request) (*Receipt, error) {
	if r := p.takeIdle(dir); r != nil {
		r.spent, r.awaited = false, false
		return r, nil
	}
	req.Op, req.Path, req.Mode = wire.Create, syntax.Child(dir, ReceiptPrefix+uuid.NewString()), wire.Ephemeral
	readDir := wire.Request{Op: wire.Exists, Path: dir}
	c := creation{caller: caller, naming: random, request: req, reads: []wire.Request{readDir}}.await(ctx)
	parent, read := c.read[dir]
	if c.err == nil && !read {
		if parent, c.err = caller.Send(ctx, readDir); c.err != nil {
			c.node.Abandon()
		}
	}
	if c.err != nil {
		return nil, goneIfExpired(c.err)
	}
	return &Receipt{node: c.node, dir: dir, generation: parent.Stat.Czxid}, nil
}

// takeIdle takes the one that was used last, so that spare ones age.
func (p *receiptPool) takeIdle(dir string) *Receipt {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[dir]
	for i, r := range slices.Backward(idle) {
		if r.version < wornVersion {
			p.idle[dir] = slices.Delete(idle, i, i+1)
			p.idleSize -= p.sizeIn(dir)
			return r
		}
	}
	return nil
}

// giveBack ends a loan. A receipt whose transaction is in doubt is lent to nobody
// else until that has been settled.
func (p *receiptPool) giveBack(r *Receipt) {
	s := p.registry.session
	if inquiry := r.inquiry; inquiry != nil {
		r.inquiry = nil
		if s.Go(func() { inquiry(); p.giveBack(r) }) {
			return
		}
		inquiry() // The session has ended, so this fails at once, and wakes those who wait for its nodes.
	}
	if r.endLoan != nil {
		defer r.endLoan() // The loan ends last, so that the next borrower finds the receipt.
		r.endLoan = nil
	}
	switch {
	case r.unusable:
		r.node.Abandon()
	case r.discard && r.nodes.Load() == 0:
		_ = r.node.Release() // A failure is logged, and does not concern the transaction.
	case !p.keep(r):
		r.node.Abandon()
	}
}

// keep makes r idle, unless too many are.
func (p *receiptPool) keep(r *Receipt) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idleSize >= p.size && r.nodes.Load() == 0 {
		return false
	}
	r.idleSince, r.discard = time.Now(), false
	p.idle[r.dir] = append(p.idle[r.dir], r)
	p.idleSize += p.sizeIn(r.dir)
	p.trimming = p.trimming || p.registry.session.Go(p.trim)
	return true
}

func (p *receiptPool) trim() {
	s := p.registry.session
	more := true
	for more {
		life := s.Lease().Timeout() / 10
		select {
		case <-time.After(life / 4):
		case <-s.Context().Done():
			return
		}
		var stale []*Receipt
		stale, more = p.takeStale(life)
		for _, r := range stale {
			r.node.Abandon()
		}
	}
}

// takeStale also reports whether any receipts are left. If not, trim must end.
func (p *receiptPool) takeStale(life time.Duration) (stale []*Receipt, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for dir, idle := range p.idle {
		p.idle[dir] = slices.DeleteFunc(idle, func(r *Receipt) bool {
			old := r.nodes.Load() == 0 && time.Since(r.idleSince) >= life
			if old {
				stale = append(stale, r)
				p.idleSize -= p.sizeIn(dir)
			}
			return old
		})
		if len(p.idle[dir]) == 0 {
			delete(p.idle, dir)
		}
	}
	p.trimming = len(p.idle) > 0
	return stale, p.trimming
}
