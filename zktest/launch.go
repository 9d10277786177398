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

	"github.com/zkdocent/docent/zktest/internal/tether"
)

// What a server's directory holds.
const configFile, logFile, dataDir = "zoo.cfg", "server.log", "data"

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
	if e.settings.kdc != nil || len(e.settings.users) > 0 {
		jaas, err := s.jaas()
		if err != nil {
			return err
		}
		files[jaasFile], config = []byte(jaas), append(config, saslConfig...)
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
	pending := servers
	for len(pending) > 0 {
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
	return fmt.Errorf("%v does not serve: %w; its log ends:\n%s", s, cause, tether.LogTail(s.path(logFile)))
}
