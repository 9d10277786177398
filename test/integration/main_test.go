package integration

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// startPeer returns a peer and a client that share a fresh tree. Start deadlines
// after it: with an empty cache it waits for the other peers to compile.
func startPeer(t *testing.T, source string, opts ...client.Option) (*curatortest.Peer, *client.Client) {
	t.Helper()
	connect := zktest.Chroot(t)
	return curatortest.Start(t, connect, source), zktest.Connect(t, connect, opts...)
}
