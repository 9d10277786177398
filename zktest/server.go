package zktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zkdocent/docent/internal/fourletter"
	"github.com/zkdocent/docent/internal/javaenv"
)

// What a server's directory holds.
const configFile, logFile, dataDir = "zoo.cfg", "server.log", "data"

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
	process *javaenv.Process // nil when killed
	retired bool
}

// Addr returns the address that clients connect to.
func (s *Server) Addr() string { return s.clientPort.addr() }

func (s *Server) String() string { return fmt.Sprintf("server %d (%s)", s.id, s.Addr()) }

// Kill ends the server as a crash would, and returns when it is gone. Its data stays.
func (s *Server) Kill() error {
	return s.failed("kill", s.withProcess(func(p *javaenv.Process) error {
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
func (s *Server) Freeze() error { return s.failed("freeze", s.withProcess((*javaenv.Process).Freeze)) }

// Thaw lets a frozen server run again.
func (s *Server) Thaw() error { return s.failed("thaw", s.withProcess((*javaenv.Process).Thaw)) }

// Isolate silently cuts the server off from its peers in the given direction, in
// place of any earlier one. Clients still reach it.
func (s *Server) Isolate(dir Direction) { s.partition.silence(dir) }

// Rejoin ends an isolation and delivers what was held back. It does not wait
// until the server serves again; [Ensemble.Followers] does.
func (s *Server) Rejoin() { s.partition.heal() }

func (s *Server) failed(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zktest: %s %v: %w", op, s, err)
}

func (s *Server) withProcess(f func(*javaenv.Process) error) error {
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

func (s *Server) path(elem ...string) string {
	return filepath.Join(s.ensemble.group.Dir, strconv.Itoa(s.id), filepath.Join(elem...))
}

// configure writes the server's directory.
func (s *Server) configure() error {
	e := s.ensemble
	files := map[string][]byte{
		logbackFile:                    []byte(logbackConfig),
		filepath.Join(dataDir, "myid"): []byte(strconv.Itoa(s.id)),
	}
	config := e.settings.commonConfig()
	if e.identity == nil {
		config = append(config, "clientPortAddress="+loopback, fmt.Sprint("clientPort=", s.clientPort.number))
	} else {
		files[keyStoreFile], files[trustStoreFile] = e.identity.keyStore, e.identity.trustStore
		config = append(config, "secureClientPortAddress="+loopback, fmt.Sprint("secureClientPort=", s.clientPort.number),
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location="+keyStoreFile, "ssl.trustStore.location="+trustStoreFile, "ssl.clientAuth=need")
	}
	peers, err := s.linkPeers()
	if err != nil {
		return err
	}
	files[configFile] = []byte(strings.Join(slices.Concat(config, peers, e.settings.config), "\n") + "\n")

	if err := os.MkdirAll(s.path(dataDir), 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// launch starts a JVM, in place of any that runs.
func (s *Server) launch() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		return errClosed
	}
	if s.process != nil {
		s.process.Kill()
	}
	log, err := os.Create(s.path(logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.ensemble.command[0], s.ensemble.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.path(), log, log
	s.process, err = s.ensemble.group.Start(cmd)
	return err
}

// retire kills the server for good.
func (s *Server) retire() {
	s.mu.Lock()
	s.retired = true
	s.mu.Unlock()
	_ = s.Kill() // It may have been killed already.
}

// await waits until each of the servers, just launched, has been ready.
func await(ctx context.Context, servers []*Server, ready func(*Server) bool) error {
	for pending := servers; len(pending) > 0; {
		if i := slices.IndexFunc(servers, (*Server).exited); i >= 0 {
			return servers[i].startError(errors.New("it exited"))
		}
		if ready(pending[0]) {
			pending = pending[1:]
		} else if !sleep(ctx, pollInterval) {
			return pending[0].startError(context.Cause(ctx))
		}
	}
	return nil
}

func (s *Server) startError(cause error) error {
	if log, _ := os.ReadFile(s.path(logFile)); strings.Contains(string(log), "Address already in use") {
		cause = fmt.Errorf("%w: %w", cause, errPortTaken)
	}
	return fmt.Errorf("%v does not serve: %w; its log ends:\n%s", s, cause, javaenv.LogTail(s.path(logFile)))
}
