package client

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

// wornVersion retires a receipt long before its version wraps round to AnyVersion.
const wornVersion = math.MaxInt32 / 2

func (s *Session) borrowReceipt(ctx context.Context, dir string, opts []CreateOption) (*Receipt, error) {
	if r := s.idleReceipt(dir); r != nil {
		return r, nil
	}
	created := s.own(ctx, child(dir, "receipt-"+uuid.NewString()), nil, append(slices.Clip(opts), WithMode(Ephemeral))...)
	if created.err != nil {
		return nil, receiptError(created.err)
	}
	_, stat, err := s.Exists(ctx, dir)
	if err != nil {
		created.node.Abandon()
		return nil, receiptError(err)
	}
	return &Receipt{node: created.node, dir: dir, generation: stat.Czxid}, nil
}

// idleReceipt takes the one that was used last, so that spare ones age.
func (s *Session) idleReceipt(dir string) *Receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := s.receipts[dir]
	for i, r := range slices.Backward(idle) {
		if r.version < wornVersion {
			s.receipts[dir] = slices.Delete(idle, i, i+1)
			return r
		}
	}
	return nil
}

func (r *Receipt) giveBack() {
	s := r.node.session
	if inquiry := r.inquiry; inquiry != nil {
		r.inquiry = nil
		if !s.spawn(func() { inquiry(); r.giveBack() }) {
			inquiry() // fails at once, and wakes those who wait for its nodes
		}
		return
	}
	if r.unfit {
		r.node.Abandon()
		return
	}
	s.mu.Lock()
	r.idleSince = time.Now()
	s.receipts[r.dir] = append(s.receipts[r.dir], r)
	reaping := s.reaping
	s.reaping = true
	s.mu.Unlock()
	if !reaping {
		s.spawn(s.reapReceipts)
	}
}

// reapReceipts runs while the session has idle receipts.
func (s *Session) reapReceipts() {
	for more := true; more; {
		life := s.Timeout() / 10
		select {
		case <-time.After(life / 4):
		case <-s.Done():
			return
		}
		var stale []*Receipt
		stale, more = s.takeStaleReceipts(life)
		for _, r := range stale {
			r.node.Abandon()
		}
	}
}

func (s *Session) takeStaleReceipts(life time.Duration) (stale []*Receipt, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir, idle := range s.receipts {
		s.receipts[dir] = slices.DeleteFunc(idle, func(r *Receipt) bool {
			old := r.anchored == 0 && time.Since(r.idleSince) >= life
			if old {
				stale = append(stale, r)
			}
			return old
		})
		if len(s.receipts[dir]) == 0 {
			delete(s.receipts, dir)
		}
	}
	s.reaping = len(s.receipts) > 0
	return stale, s.reaping
}
