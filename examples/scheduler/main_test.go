package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// An instance's job reports its run, and lasts until its term is over and the
// test lets it finish.
type instance struct {
	*testkit.Future[any]
	url    string
	stop   context.CancelFunc
	runs   chan schedule.Run
	finish chan struct{}
}

func launch(t *testing.T, servers, path string, every time.Duration) *instance {
	t.Helper()
	probes, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(testkit.Context(t))
	in := &instance{url: "http://" + probes.Addr().String(), stop: stop, runs: make(chan schedule.Run, 10), finish: make(chan struct{})}
	s := scheduler{servers: servers, path: path, every: every, log: slog.New(slog.DiscardHandler)}
	s.job = func(ctx context.Context, r schedule.Run) error {
		in.runs <- r
		<-ctx.Done()
		<-in.finish
		return nil
	}
	in.Future = testkit.Go(func() (any, error) { return nil, s.run(ctx, probes) })
	return in
}

func (in *instance) await(t *testing.T, probe string, status int) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		response, err := http.Get(in.url + probe)
		require.NoError(collect, err)
		defer response.Body.Close()
		assert.Equal(collect, status, response.StatusCode)
	})
}

func TestOneInstanceRunsTheJobAndHandsOver(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	proxy := zktest.NewProxy(t, connect)
	proxy.Refuse()
	first := launch(t, proxy.ConnectString(), "/scheduler", time.Millisecond)
	first.await(t, "/readyz", http.StatusServiceUnavailable)
	proxy.Heal()
	run := testkit.Receive(t, first.runs)
	first.await(t, "/status", http.StatusOK)

	second := launch(t, connect, "/scheduler", time.Millisecond)
	second.await(t, "/readyz", http.StatusOK)
	first.stop()
	first.await(t, "/readyz", http.StatusServiceUnavailable)
	testkit.AwaitChildren(t, zktest.Connect(t, connect), "/scheduler", 4) // Two are tickets, beside the record and the orders.
	assert.Empty(t, second.runs, "the first job has not finished")

	close(first.finish)
	require.NoError(t, first.Err(t))
	next := testkit.Receive(t, second.runs)
	assert.Greater(t, next.Token, run.Token)
	assert.Equal(t, run.Due.Add(time.Duration(1+next.Skipped)*time.Millisecond), next.Due)
	close(second.finish)
	second.stop()
	require.NoError(t, second.Err(t))
}

func TestBadSettings(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	require.ErrorContains(t, launch(t, connect, "/scheduler", 0).Err(t), "must be positive")
	require.ErrorIs(t, launch(t, connect, "scheduler", time.Second).Err(t), client.ErrInvalidPath)
}
