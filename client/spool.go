package client

import "sync"

// A spool stands between the client and user code that may be slow or stuck. It passes
// items on in order, and runs a goroutine only while any are pending.
type spool[T any] struct {
	limit   int // of pending items, which bounds the memory that slow code can cost
	deliver func(batch []T, dropped int)

	mu        sync.Mutex
	pending   []T
	dropped   int
	delivered chan struct{} // closed after the newest batch; nil while no goroutine runs
}

// add does not block. It drops the item if too many are pending, unless that is vital. If
// the spool was idle, it returns a channel that is closed once the item has been delivered.
func (s *spool[T]) add(item T, vital bool) (delivered <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) >= s.limit && !vital {
		s.dropped++
		return nil
	}
	idle := s.delivered == nil
	if len(s.pending) == 0 {
		s.delivered = make(chan struct{})
	}
	s.pending = append(s.pending, item)
	if !idle {
		return nil
	}
	go s.run()
	return s.delivered
}

func (s *spool[T]) run() {
	var done chan struct{} // This belongs to the batch before.
	more := true
	for more {
		s.mu.Lock()
		batch, dropped, next := s.pending, s.dropped, s.delivered
		s.pending, s.dropped = nil, 0
		more = len(batch) > 0
		if !more {
			s.delivered = nil
		}
		s.mu.Unlock()
		if done != nil { // It is closed only now, so that whoever waits for it finds the spool idle.
			close(done)
		}
		done = next
		if more {
			s.deliver(batch, dropped)
		}
	}
}

// flushed returns a channel that is closed once the items so far have been delivered.
func (s *spool[T]) flushed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.delivered == nil {
		done := make(chan struct{})
		close(done)
		return done
	}
	return s.delivered
}
