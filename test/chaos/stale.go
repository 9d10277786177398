package main

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// staleAddresses are ports in a member's connect string with no server behind them.
// They hang up at once, or accept and never answer, as the address of a stale pod does.
type staleAddresses struct {
	addrs  []string
	silent atomic.Bool

	listeners []net.Listener
	serving   sync.WaitGroup
}

func (s *staleAddresses) listen(n int) error {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		s.addrs, s.listeners = append(s.addrs, l.Addr().String()), append(s.listeners, l)
		s.serving.Go(func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				go s.serve(conn)
			}
		})
	}
	return nil
}

// serve outlasts a client that leaks its socket, which the check for goroutines then finds.
func (s *staleAddresses) serve(conn net.Conn) {
	defer conn.Close()
	if s.silent.Load() {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (s *staleAddresses) close() {
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.serving.Wait()
}
