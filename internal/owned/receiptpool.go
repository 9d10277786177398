package owned

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// wornVersion retires a receipt long before its version wraps round to AnyVersion.
const wornVersion = math.MaxInt32 / 2

// A receiptPool keeps a session's receipts between loans. While it has any, a goroutine
// deletes those that have been idle for a tenth of the session timeout.
type receiptPool struct {
	registry *Registry

	mu       sync.Mutex            // may be held while calling package session
	idle     map[string][]*Receipt // by directory; the one that was used last comes last
	trimming bool                  // the goroutine runs
}

func (p *receiptPool) init(r *Registry) { p.registry, p.idle = r, make(map[string][]*Receipt) }

// borrow returns an idle receipt under dir, or creates one. Call giveBack afterwards.
func (p *receiptPool) borrow(ctx context.Context, caller session.Caller, dir string, req wire.Request) (*Receipt, error) {
	if r := p.takeIdle(dir); r != nil {
		r.spent = false
		return r, nil
	}
	req.Op, req.Path, req.Mode = wire.Create, syntax.Child(dir, "receipt-"+uuid.NewString()), wire.Ephemeral
	readDir := wire.Request{Op: wire.Exists, Path: dir}
	c := creation{caller: caller, naming: random, request: req, reads: []wire.Request{readDir}}.await(ctx)
	if c.err == nil && c.read.Zxid == 0 {
		if c.read, c.err = caller.Send(ctx, readDir); c.err != nil {
			c.node.Abandon()
		}
	}
	if c.err != nil {
		return nil, goneIfExpired(c.err)
	}
	return &Receipt{node: c.node, dir: dir, generation: c.read.Stat.Czxid}, nil
}

// takeIdle takes the one that was used last, so that spare ones age.
func (p *receiptPool) takeIdle(dir string) *Receipt {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[dir]
	for i, r := range slices.Backward(idle) {
		if r.version < wornVersion {
			p.idle[dir] = slices.Delete(idle, i, i+1)
			return r
		}
	}
	return nil
}

// giveBack ends a loan. A receipt whose transaction is in doubt is lent to nobody
// else until that has been settled.
func (p *receiptPool) giveBack(r *Receipt) {
	s := p.registry.session
	switch inquiry := r.inquiry; {
	case inquiry != nil:
		r.inquiry = nil
		if !s.Go(func() { inquiry(); p.giveBack(r) }) {
			inquiry() // fails at once, and wakes those who wait for its nodes
		}
	case r.unusable:
		r.node.Abandon()
	case r.discard && r.nodes.Load() == 0:
		_ = r.node.Release() // a failure is logged, and does not concern the transaction
	default:
		p.mu.Lock()
		defer p.mu.Unlock()
		r.idleSince, r.discard = time.Now(), false
		p.idle[r.dir] = append(p.idle[r.dir], r)
		p.trimming = p.trimming || s.Go(p.trim)
	}
}

func (p *receiptPool) trim() {
	s := p.registry.session
	for more := true; more; {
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
