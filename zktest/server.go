package zktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/zkdocent/docent/zktest/internal/fourletter"
	"github.com/zkdocent/docent/zktest/internal/tether"
)

var (
	errRunning = errors.New("it is running; Kill it first")
	errKilled  = errors.New("it is not running")
	errClosed  = errors.New("its ensemble is closed")
)

// A Server is one member of an [Ensemble]. It keeps its address through restarts.
type Server struct {
	ensemble                             *Ensemble
	id                                   int
	clientPort, quorumPort, electionPort port
	partition                            partition

	mu      sync.Mutex
	process *tether.Process // nil when killed
	retired bool
}

// Addr returns the address that clients connect to.
func (s *Server) Addr() string { return s.clientPort.addr() }

func (s *Server) String() string { return fmt.Sprintf("server %d (%s)", s.id, s.Addr()) }

// Kill ends the server as a crash would, and returns when it is gone. Its data stays.
func (s *Server) Kill() error {
	return s.failed("kill", s.withProcess(func(p *tether.Process) error {
		p.Kill()
		s.process = nil
		return nil
	}))
}

// Restart starts the server again, killing it first if it runs. It waits until
// the server serves or, if it has no quorum to join, until it listens.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.launch(); err != nil {
		return s.failed("restart", err)
	}
	return s.failed("restart", await(ctx, []*Server{s}, func(*Server) bool {
		r := s.role(ctx)
		canJoin := len(s.ensemble.servers) == 1 || s.healthy() && s.ensemble.isQuorum(len(s.ensemble.healthy()))
		return r.Serves() || r == fourletter.Looking && !canJoin
	}))
}

// Wipe deletes the data of a killed server, as a replaced disk would.
func (s *Server) Wipe() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		return s.failed("wipe", errRunning)
	}
	return s.failed("wipe", os.RemoveAll(s.path(dataDir, "version-2")))
}

// Freeze stops the server as a long pause would: its connections stay open and
// new ones are accepted, but nothing is answered.
func (s *Server) Freeze() error { return s.failed("freeze", s.withProcess((*tether.Process).Freeze)) }

// Thaw lets a frozen server run again.
func (s *Server) Thaw() error { return s.failed("thaw", s.withProcess((*tether.Process).Thaw)) }

// Isolate silently cuts the server off from its peers in the given direction, in
// place of any earlier one. Clients still reach it.
func (s *Server) Isolate(dir Direction) { s.partition.silence(dir) }

// Rejoin ends an isolation and delivers what was held back. It does not wait
// until the server serves again; [Ensemble.Followers] does.
func (s *Server) Rejoin() { s.partition.heal() }

// Watches returns the number of watches, on data and on children, that the server holds.
func (s *Server) Watches(ctx context.Context) (int, error) {
	n, err := s.status().Watches(ctx)
	return n, s.failed("count the watches of", err)
}

func (s *Server) status() fourletter.Server {
	return fourletter.Server{Addr: s.Addr(), TLS: s.ensemble.TLSConfig()}
}

func (s *Server) role(ctx context.Context) fourletter.Role { return s.status().Role(ctx) }

func (s *Server) failed(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zktest: %s %v: %w", op, s, err)
}

func (s *Server) withProcess(f func(*tether.Process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		return errKilled
	}
	return f(s.process)
}

func (s *Server) exited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process == nil || s.process.Exited()
}

func (s *Server) healthy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process != nil && !s.process.Exited() && !s.process.Frozen() && s.partition.whole()
}
