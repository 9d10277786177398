package zktest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
)

// setupTimeout bounds each step of a test's set-up and cleanup.
const setupTimeout = 20 * time.Second

// Chroot returns a connect string whose chroot exists, is empty and belongs to
// this test alone. It names a server that the test binary starts on first use and
// shares, or else one of the servers in ZKTEST_SERVERS, where the tree is deleted when the test ends.
// If that variable is "memory", the test gets a [Memory]. In any case the test's clients use one server, so each reads at once what another wrote.
//
// The shared server's tick is 100 ms, so a session may be as short as 200 ms.
//
// It deletes empty containers every 200 ms, and allows TTL nodes. No TestMain is needed.
func Chroot(t testing.TB) string {
	t.Helper()
	find := SharedServers
	if externalServers() == useMemory { // one of its own, which leaves no goroutine
		find = func() (string, error) { return NewMemory(t).ConnectString(), nil }
	}
	connect, err := find()
	if err != nil {
		t.Fatal(err)
	}
	servers, parent, err := syntax.ParseConnectString(connect)
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	hosts := strings.Join(servers, ",")
	chroot := parent + "/zktest-" + strings.ToLower(rand.Text()[:8])

	err = withClient(t, hosts, func(ctx context.Context, c *client.Client) error {
		_, err := c.Create(ctx, chroot, nil, client.WithParents())
		return err
	})
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	if where := externalServers(); where != "" && where != useMemory {
		t.Cleanup(func() {
			err := withClient(t, hosts, func(ctx context.Context, c *client.Client) error { return c.DeleteTree(ctx, chroot) })
			if err != nil {
				// A test of permissions may rightly leave nodes that nobody else can delete.
				t.Logf("zktest: %s stays on the servers: %v", chroot, err)
			}
		})
	}
	return hosts + chroot
}

// Connect returns a client that has a session, logs to the test's log unless an
// option says otherwise, and is closed when the test ends.
func Connect(t testing.TB, connect string, opts ...client.Option) *client.Client {
	t.Helper()
	c := open(t, connect, opts...)
	t.Cleanup(func() { _ = c.Close() }) // The test may have closed it, or left its link broken.
	return c
}

func open(t testing.TB, connect string, opts ...client.Option) *client.Client {
	t.Helper()
	// The test's own context has ended by the time that cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), setupTimeout)
	defer cancel()
	logger := client.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil)))
	c, err := client.Connect(ctx, connect, append([]client.Option{logger}, opts...)...)
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	return c
}

// withClient runs f on a client that lasts for the call alone.
func withClient(t testing.TB, connect string, f func(context.Context, *client.Client) error) error {
	t.Helper()
	c := open(t, connect)
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), setupTimeout)
	defer cancel()
	return f(ctx, c)
}
