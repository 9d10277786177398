package main

import (
	"context"
	"slices"
	"time"

	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/internal/fourletter"
)

// A cluster is ZooKeeper servers, however they are run.
type cluster interface {
	network
	ConnectString() string
	// roles waits until every server serves, and returns them with the leader first.
	roles(ctx context.Context) ([]server, error)
}

// A server is one member of a cluster.
type server interface {
	Addr() string
	Watches(ctx context.Context) (int, error)
	digestMismatches(ctx context.Context) (int, error)

	kill(ctx context.Context) (remedy, error)
	freeze(ctx context.Context) (remedy, error)
	isolate(ctx context.Context, dir zktest.Direction) (remedy, error)
}

// A remedy ends a fault.
type remedy func(context.Context) error

const (
	// localTimeout is the shortest session timeout on a localCluster.
	localTimeout = 2 * time.Second
	// defaultTimeout is what a client asks for if it is not told.
	defaultTimeout = 30 * time.Second
)

// A localCluster is three processes on loopback.
type localCluster struct {
	tcp
	*zktest.Ensemble
}

func startLocalCluster(ctx context.Context) (localCluster, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A server that is cut off goes on answering for 4 s, which outlasts most sessions.
	limits := zktest.WithConfig("syncLimit=20", "initLimit=20")
	// A follower that rejoins can leave a gap in its log, and then has wrong data after a restart.
	// A snapshot from the leader covers the gap.
	snapshots := zktest.WithConfig("forceSnapshotSync=true")
	e, err := zktest.StartEnsemble(ctx, 3, limits, snapshots)
	return localCluster{Ensemble: e}, err
}

func (c localCluster) roles(ctx context.Context) ([]server, error) {
	followers, err := c.Followers(ctx)
	if err != nil {
		return nil, err
	}
	return leaderFirst(c.Servers(), followers, func(s *zktest.Server) server { return localServer{s} }), nil
}

func leaderFirst[S comparable](all, followers []S, adapt func(S) server) (servers []server) {
	for _, s := range all {
		if !slices.Contains(followers, s) {
			servers = append(servers, adapt(s))
		}
	}
	for _, s := range followers {
		servers = append(servers, adapt(s))
	}
	return servers
}

type localServer struct{ *zktest.Server }

func (s localServer) digestMismatches(ctx context.Context) (int, error) {
	return fourletter.Server{Addr: s.Addr()}.DigestMismatches(ctx)
}

func (s localServer) kill(context.Context) (remedy, error) { return s.Restart, s.Kill() }

func (s localServer) freeze(context.Context) (remedy, error) {
	return func(context.Context) error { return s.Thaw() }, s.Freeze()
}

func (s localServer) isolate(_ context.Context, dir zktest.Direction) (remedy, error) {
	s.Isolate(dir)
	return func(context.Context) error { s.Rejoin(); return nil }, nil
}
