package zktest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zkdocent/docent/zktest/internal/fourletter"
	"github.com/zkdocent/docent/zktest/internal/javaenv"
	"github.com/zkdocent/docent/zktest/internal/tether"
)

// startTimeout is generous, because a busy machine may be starting many JVMs at once.
const startTimeout = time.Minute

var errPortTaken = errors.New("another process took its port")

// An Ensemble is a set of ZooKeeper servers on loopback. It is safe for concurrent use.
type Ensemble struct {
	settings settings
	command  []string
	identity *identity // nil without TLS
	group    *tether.Group
	peers    *switchboard
	ports    []port
	servers  []*Server
	closed   sync.Once
}

// NewEnsemble starts n servers, waits until they all serve, and stops them when
// the test ends. One server runs standalone.
func NewEnsemble(t testing.TB, n int, opts ...Option) *Ensemble {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	e, err := StartEnsemble(ctx, n, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// StartEnsemble is [NewEnsemble] outside a test. The context bounds the start
// alone, and the caller must Close the ensemble.
func StartEnsemble(ctx context.Context, n int, opts ...Option) (*Ensemble, error) {
	for attempt := 1; ; attempt++ {
		e := &Ensemble{peers: newSwitchboard()}
		err := e.start(ctx, n, opts)
		if err == nil {
			return e, nil
		}
		e.Close()
		if !errors.Is(err, errPortTaken) || attempt == 3 {
			return nil, fmt.Errorf("zktest: start ZooKeeper: %w", err)
		}
	}
}

func (e *Ensemble) start(ctx context.Context, n int, opts []Option) error {
	if n < 1 {
		return fmt.Errorf("an ensemble needs at least one server, not %d", n)
	}
	if err := e.prepare(opts); err != nil {
		return err
	}
	for id := 1; id <= n; id++ {
		if err := e.addServer(id); err != nil {
			return err
		}
	}
	for _, s := range e.servers {
		if err := s.configure(); err != nil {
			return err
		}
		if err := s.launch(); err != nil {
			return err
		}
	}
	// One loop watches them all, since a server that died would keep the others waiting.
	return await(ctx, e.servers, func(s *Server) bool { return s.role(ctx).Serves() })
}

func (e *Ensemble) prepare(opts []Option) (err error) {
	if e.settings, err = newSettings(opts); err != nil {
		return err
	}
	if e.group, err = tether.NewGroup(); err != nil {
		return err
	}
	jars, err := javaenv.ZooKeeper()
	if err != nil {
		return err
	}
	java, err := javaenv.Java()
	if err != nil {
		return err
	}
	e.command = slices.Concat(java, e.settings.properties, []string{
		"-cp", javaenv.ClassPath(jars...), "org.apache.zookeeper.server.quorum.QuorumPeerMain", "./" + configFile,
	})
	if e.settings.tls {
		e.identity, err = newIdentity()
	}
	return err
}

func (e *Ensemble) addServer(id int) (err error) {
	s := &Server{ensemble: e, id: id}
	for _, p := range []*port{&s.clientPort, &s.quorumPort, &s.electionPort} {
		if *p, err = reservePort(); err != nil {
			return err
		}
		e.ports = append(e.ports, *p)
	}
	e.servers = append(e.servers, s)
	return nil
}

// Close kills the servers and deletes their data. It always returns nil.
func (e *Ensemble) Close() error {
	e.closed.Do(func() {
		for _, s := range e.servers {
			s.retire()
		}
		e.peers.close()
		if e.group != nil {
			e.group.Close()
		}
		for _, p := range e.ports {
			_ = p.lock.Close()
		}
	})
	return nil
}

// ConnectString names every server.
func (e *Ensemble) ConnectString() string {
	addrs := make([]string, len(e.servers))
	for i, s := range e.servers {
		addrs[i] = s.Addr()
	}
	return strings.Join(addrs, ",")
}

// Servers returns the servers, whatever their state, in the order of the connect string.
func (e *Ensemble) Servers() []*Server { return slices.Clone(e.servers) }

// TLSConfig returns what a client needs to reach servers started [WithTLS], and nil for others.
func (e *Ensemble) TLSConfig() *tls.Config {
	if e.identity == nil {
		return nil
	}
	return e.identity.client.Clone()
}

// Leader waits until a leader serves with a quorum, leaving out servers that are
// killed, frozen or isolated. A standalone server is its own leader.
func (e *Ensemble) Leader(ctx context.Context) (*Server, error) {
	leader, _, err := e.awaitRoles(ctx, false)
	return leader, err
}

// Followers waits until every server that is not killed, frozen or isolated serves
// under one leader, and returns those other than the leader.
func (e *Ensemble) Followers(ctx context.Context) ([]*Server, error) {
	_, followers, err := e.awaitRoles(ctx, true)
	return followers, err
}

func (e *Ensemble) awaitRoles(ctx context.Context, all bool) (*Server, []*Server, error) {
	for {
		healthy := e.healthy()
		byRole := make(map[fourletter.Role][]*Server)
		for _, s := range healthy {
			r := s.role(ctx)
			byRole[r] = append(byRole[r], s)
		}
		// A leader that was deposed while frozen claims the role for a moment, beside the new one.
		leaders, followers := byRole[fourletter.Leading], byRole[fourletter.Following]
		if len(leaders) == 1 && e.isQuorum(1+len(followers)) && (!all || 1+len(followers) == len(healthy)) {
			return leaders[0], followers, nil
		}
		if !sleep(ctx, pollInterval) {
			return nil, nil, fmt.Errorf("zktest: wait for a leader, with %d of %d servers running and connected: %w",
				len(healthy), len(e.servers), context.Cause(ctx))
		}
	}
}

func (e *Ensemble) healthy() []*Server {
	return slices.DeleteFunc(e.Servers(), func(s *Server) bool { return !s.healthy() })
}

func (e *Ensemble) isQuorum(n int) bool { return n > len(e.servers)/2 }
