// Package pipe has a connection in memory that behaves as TCP does where net.Pipe does not:
// a write never waits for the reader, and one direction can be closed alone. A goroutine that
// waits on it counts as blocked for testing/synctest.
package pipe

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const idleBuffer = 64 << 10

// A Conn is one end. It has no deadlines.
type Conn struct{ in, out *stream }

// A stream is one direction.
type stream struct {
	mu        sync.Mutex
	changed   sync.Cond
	data      bytes.Buffer
	ended     bool // the writer has closed it
	abandoned bool // the reader has
}

// New returns the two ends of a connection.
func New() (a, b *Conn) {
	there, back := new(stream), new(stream)
	there.changed.L, back.changed.L = &there.mu, &back.mu
	return &Conn{back, there}, &Conn{there, back}
}

func (s *stream) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Broadcast()
}

func (c *Conn) Read(p []byte) (int, error) {
	s := c.in
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.data.Len() == 0 && !s.ended && !s.abandoned {
		s.changed.Wait()
	}
	if s.abandoned {
		return 0, net.ErrClosed
	}
	n, err := s.data.Read(p)
	if s.data.Len() == 0 && s.data.Cap() > idleBuffer { // so that a burst leaves no memory behind
		s.data = bytes.Buffer{}
	}
	return n, err
}

// Write drops what the other end will not read. That end's close shows in Read.
func (c *Conn) Write(p []byte) (n int, err error) {
	c.out.change(func() {
		n = len(p)
		if c.out.ended {
			n, err = 0, io.ErrClosedPipe
		} else if !c.out.abandoned {
			c.out.data.Write(p)
		}
	})
	return n, err
}

// CloseWrite lets the other end read what has been written, and then io.EOF.
func (c *Conn) CloseWrite() error {
	c.out.change(func() { c.out.ended = true })
	return nil
}

// Close also ends this end's reads.
func (c *Conn) Close() error {
	c.in.change(func() { c.in.abandoned, c.in.data = true, bytes.Buffer{} })
	return c.CloseWrite()
}

// LocalAddr implements [net.Conn].
func (*Conn) LocalAddr() net.Addr { return address{} }

// RemoteAddr implements [net.Conn].
func (*Conn) RemoteAddr() net.Addr { return address{} }

// SetDeadline always fails.
func (*Conn) SetDeadline(time.Time) error { return errors.ErrUnsupported }

// SetReadDeadline always fails.
func (*Conn) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetWriteDeadline always fails.
func (*Conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

type address struct{}

func (address) Network() string { return "memory" }
func (address) String() string  { return "memory" }
