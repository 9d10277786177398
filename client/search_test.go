package client_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

// A network plays servers in virtual time, for outages that are too long to wait for. A
// host whose name starts with "silent" accepts connections and never answers.
type network struct {
	roundTrip time.Duration
	admission time.Duration // how long a server takes to grant or resume a session
	down      atomic.Bool   // the other hosts refuse connections

	handshakes, overlaps atomic.Int64 // that are under way for the session, and how often two were
	dials                atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

func (n *network) connect(t *testing.T, servers string, opts ...client.Option) *client.Client {
	c, err := client.Connect(t.Context(), servers, append(opts, client.WithDialer(n.dial), quiet)...)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = c.Close()
		time.Sleep(time.Minute) // for the servers to notice
	})
	return c
}

func (n *network) cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
}

func (n *network) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.dials.Add(1)
	select {
	case <-time.After(n.roundTrip):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	near, far := net.Pipe()
	switch {
	case strings.HasPrefix(address, "silent"):
		go silent(far)
	case n.down.Load():
		return nil, syscall.ECONNREFUSED
	default:
		n.mu.Lock()
		defer n.mu.Unlock()
		n.conns = append(n.conns, far)
		go n.serve(far)
	}
	return near, nil
}

// serve knows handshakes, and lets every other request succeed.
func (n *network) serve(conn net.Conn) {
	defer conn.Close()
	read := func() []byte {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return nil
		}
		frame := make([]byte, size)
		_, _ = io.ReadFull(conn, frame)
		return frame
	}
	write := func(frame ...[]byte) {
		body := bytes.Join(frame, nil)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	handshake := read()
	if handshake == nil {
		return
	}
	time.Sleep(n.roundTrip)
	const sessionID = 0x100
	granted := make([]byte, 8)
	if asked := binary.BigEndian.Uint64(handshake[16:]); asked == 0 || asked == sessionID {
		if n.handshakes.Add(1) > 1 {
			n.overlaps.Add(1)
		}
		time.Sleep(n.admission)
		n.handshakes.Add(-1)
		binary.BigEndian.PutUint64(granted, sessionID)
	}
	write(handshake[:4], handshake[12:16], granted, handshake[24:])
	replies := make(chan func(), 16) // they travel side by side
	go func() {
		defer close(replies)
		for request := read(); request != nil; request = read() {
			due := time.Now().Add(n.roundTrip)
			replies <- func() {
				time.Sleep(time.Until(due))
				write(request[:4], make([]byte, 12), request[8:]) // a sync's reply has its path
			}
		}
	}()
	for reply := range replies {
		reply()
	}
}

func TestClientIsBackSoonAfterAServerWhateverTheOutage(t *testing.T) {
	for _, outage := range []time.Duration{0, 17 * time.Second, 17*time.Second + 900*time.Millisecond, 5 * time.Minute} {
		for _, roundTrip := range []time.Duration{time.Millisecond, 300 * time.Millisecond} {
			t.Run(fmt.Sprint(outage, " ", roundTrip), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					n := &network{roundTrip: roundTrip}
					c := n.connect(t, "silent1,silent2,silent3,silent4,good", client.WithRetry(retry.Constant(time.Minute)))
					first := session(t, c)

					n.down.Store(true)
					n.cut()
					time.Sleep(outage)
					synctest.Wait()
					n.down.Store(false)
					back := time.Now()
					require.NoError(t, c.Sync(t.Context(), "/"))
					assert.LessOrEqual(t, time.Since(back), 3*time.Second)
					assert.Equal(t, outage < first.Timeout(), first.Err() == nil, "the session lasts")
				})
			})
		}
	}
}

func TestSlowLinkConnectsWithOneHandshakeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{roundTrip: 300 * time.Millisecond, admission: 100 * time.Millisecond}
		c := n.connect(t, "a,b,c", client.WithSessionTimeout(4*time.Second))
		first := session(t, c)
		n.cut()
		require.NoError(t, first.Sync(t.Context(), "/"))
		assert.Zero(t, n.overlaps.Load())
	})
}

func TestServersThatAreAllSlowDoNotTakeTheAttemptFromEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{roundTrip: time.Millisecond, admission: 3 * time.Second}
		start := time.Now()
		n.connect(t, "a,b,c")
		assert.Less(t, time.Since(start), 15*time.Second)
	})
}

func TestConnectionsThatDieYoungArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{roundTrip: time.Millisecond}
		c := n.connect(t, "a")
		start := time.Now()
		for time.Since(start) < 3*time.Second {
			require.NoError(t, c.Sync(t.Context(), "/"))
			n.cut()
		}
		assert.Less(t, n.dials.Load(), int64(15))
	})
}

// A server hangs up on a probe that is one connection too many for it.
func TestAProbeThatIsHungUpOnDoesNotFailTheAttemptBesideIt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		slow, full := server.NewProxy(t), server.NewProxy(t)
		slow.Delay(time.Second)
		full.Refuse()
		var dials atomic.Int64
		zktest.Connect(t, "zk:2181", testkit.NoRetries, client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			if dials.Add(1) == 1 {
				return slow.Dial(ctx, network, address)
			}
			return full.Dial(ctx, network, address)
		}))
		assert.Greater(t, dials.Load(), int64(1))
	})
}
