package dockertest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/zkdocent/docent/zktest/internal/fourletter"
)

// A Server is one container. It keeps its address and its data through every fault.
// No fault, and no end of one, waits for the ensemble to settle: [Ensemble.Leader] does.
type Server struct {
	id        int
	container string
	peers     string // the network
	peerIP    string // on that network
	port      fourletter.Server

	changing                     sync.Mutex
	killed, paused, disconnected atomic.Bool
}

func findServer(ctx context.Context, project string, id int) (*Server, error) {
	container, err := docker(ctx, "ps", "--quiet",
		"--filter", "label=com.docker.compose.project="+project,
		"--filter", fmt.Sprint("label=com.docker.compose.service=zk", id))
	if err != nil {
		return nil, err
	}
	if container == "" {
		return nil, errors.New("it is not running")
	}
	addr, err := docker(ctx, "port", container, "2181/tcp")
	if err != nil {
		return nil, err
	}
	peers := project + "_peers"
	peerIP, err := docker(ctx, "inspect", "--format", fmt.Sprintf("{{(index .NetworkSettings.Networks %q).IPAddress}}", peers), container)
	if err != nil {
		return nil, err
	}
	return &Server{id: id, container: container, peers: peers, peerIP: peerIP, port: fourletter.Server{Addr: addr}}, nil
}

// Addr returns the address that clients connect to.
func (s *Server) Addr() string { return s.port.Addr }

func (s *Server) String() string { return fmt.Sprintf("server %d (%s)", s.id, s.Addr()) }

// Kill ends the server as a crash would.
func (s *Server) Kill(ctx context.Context) error {
	return s.change(ctx, &s.killed, true, "kill", s.container)
}

// Restart starts a killed server.
func (s *Server) Restart(ctx context.Context) error {
	return s.change(ctx, &s.killed, false, "start", s.container)
}

// Pause freezes the server: its connections stay open, but nothing is answered.
// Unpause it before any other fault.
func (s *Server) Pause(ctx context.Context) error {
	return s.change(ctx, &s.paused, true, "pause", s.container)
}

// Unpause lets a paused server run again.
func (s *Server) Unpause(ctx context.Context) error {
	return s.change(ctx, &s.paused, false, "unpause", s.container)
}

// Disconnect silently takes the server off its peers' network. Clients still reach it.
func (s *Server) Disconnect(ctx context.Context) error {
	return s.change(ctx, &s.disconnected, true, "network", "disconnect", s.peers, s.container)
}

// Reconnect puts the server back on its peers' network.
func (s *Server) Reconnect(ctx context.Context) error {
	return s.change(ctx, &s.disconnected, false, "network", "connect", "--ip", s.peerIP, s.peers, s.container)
}

// Watches returns the number of watches, on data and on children, that the server holds.
func (s *Server) Watches(ctx context.Context) (int, error) {
	n, err := s.port.Watches(ctx)
	if err != nil {
		return 0, fmt.Errorf("dockertest: count the watches of %v: %w", s, err)
	}
	return n, nil
}

// change turns a fault on or off with a Docker command, unless it is so already.
func (s *Server) change(ctx context.Context, fault *atomic.Bool, on bool, command ...string) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if fault.Load() == on {
		return nil
	}
	err := ctx.Err()
	if err == nil {
		// The engine would carry on with a command that was given up, and leave the state unknown.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
		defer cancel()
		_, err = docker(ctx, command...)
	}
	if err != nil {
		return fmt.Errorf("dockertest: %v: %w", s, err)
	}
	fault.Store(on)
	return nil
}

func (s *Server) harmed() bool { return s.killed.Load() || s.paused.Load() || s.disconnected.Load() }

func (s *Server) heal(ctx context.Context) error {
	return errors.Join(s.Unpause(ctx), s.Reconnect(ctx), s.Restart(ctx))
}
