//go:build docker

package main

import (
	"context"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/internal/fourletter"
	"github.com/zkdocent/docent/zktest/test/dockertest"
)

var (
	dockerSeed     = flag.Uint64("seed", 1+rand.Uint64N(1e9), "fixes the schedule")
	dockerDuration = flag.Duration("duration", time.Minute, "how long the schedule of faults is")
)

func TestDockerChaos(t *testing.T) {
	ensemble, err := dockertest.Attach(t.Context())
	require.NoError(t, err)
	// A container that is cut off goes on answering for 6 s. Its faults last up to 2.8 timeouts.
	const timeout = 3 * time.Second
	climate := ensembleClimate(timeout).without(func(k *faultKind) bool { return k.oneWay })
	t.Logf("-seed %d -duration %v repeats the schedule", *dockerSeed, *dockerDuration)
	require.NoError(t, plan{
		cluster: containerCluster{Ensemble: ensemble}, timeout: timeout,
		waves: climate.schedule(*dockerSeed, *dockerDuration), workloads: allWorkloads, out: t.Output(),
	}.run(t.Context()))
}

type containerCluster struct {
	tcp
	*dockertest.Ensemble
}

func (c containerCluster) roles(ctx context.Context) ([]server, error) {
	followers, err := c.Followers(ctx)
	return leaderFirst(c.Servers(), followers, func(s *dockertest.Server) server { return container{s} }), err
}

type container struct{ *dockertest.Server }

func (c container) digestMismatches(ctx context.Context) (int, error) {
	return fourletter.Server{Addr: c.Addr()}.DigestMismatches(ctx)
}

func (c container) kill(ctx context.Context) (remedy, error)   { return c.Restart, c.Kill(ctx) }
func (c container) freeze(ctx context.Context) (remedy, error) { return c.Unpause, c.Pause(ctx) }

func (c container) isolate(ctx context.Context, _ zktest.Direction) (remedy, error) {
	return c.Reconnect, c.Disconnect(ctx)
}
