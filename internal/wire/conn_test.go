package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A peer plays the server, for orders of events that a real one gives by chance.
type peer struct {
	net.Conn
	t *testing.T
}

func (p peer) read() []byte {
	frame := make([]byte, 4)
	_, err := io.ReadFull(p, frame)
	assert.NoError(p.t, err)
	frame = append(frame, make([]byte, int32At(frame, 0))...)
	_, err = io.ReadFull(p, frame[4:])
	assert.NoError(p.t, err)
	return frame
}

func (p peer) write(fields ...any) {
	_, err := p.Write(encodeFrame(fields...))
	assert.NoError(p.t, err)
}

// answer replies with an empty node.
func (p peer) answer(request []byte, result code) {
	p.write(int32At(request, 4), int64(7), int32(result), []byte{}, make([]byte, 68))
}

func open(t *testing.T, want Session, grantedID int64) (*Conn, peer, error) {
	near, far := net.Pipe()
	server := peer{far, t}
	go func() {
		server.read()
		server.write(int32(0), int32(60_000), grantedID, make([]byte, 16))
	}()
	conn, err := Open(t.Context(), near, Config{Session: want, Settings: &Settings{MaxRequestSize: 1024}, Ephemerals: new(Ephemerals)})
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, server, err
}

func scripted(t *testing.T, script func(*testing.T, *Conn, peer)) {
	synctest.Test(t, func(t *testing.T) {
		conn, server, err := open(t, Session{Timeout: time.Second}, 1)
		require.NoError(t, err)
		script(t, conn, server)
	})
}

func TestResumingUnderAnotherIDIsAnExpiry(t *testing.T) {
	for _, granted := range []int64{0, 2} {
		_, _, err := open(t, Session{ID: 1}, granted)
		assert.ErrorIs(t, err, ErrSessionExpired)
	}
}

func TestOutcomeOfUnansweredCalls(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server peer) {
		read := conn.Send(Request{Op: Get, Path: "/a"})
		check := conn.Send(Request{Op: Multi, Ops: []Request{{Op: Check, Path: "/a"}}})
		write := conn.Send(Request{Op: Create, Path: "/a", Mode: 4})
		require.NoError(t, server.Close())
		<-conn.Done()
		unsent := conn.Send(Request{Op: Delete, Path: "/a"})

		for call, unknown := range map[*Call]bool{read: false, check: false, unsent: false, write: true} {
			_, err := call.Wait(t.Context())
			require.ErrorIs(t, err, ErrConnectionLost)
			assert.Equal(t, unknown, errors.Is(err, ErrOutcomeUnknown), err)
		}
	})
}

func TestWriteOnAMovedSessionIsKnownToHaveFailed(t *testing.T) {
	for _, result := range []code{codeSessionMoved, codeUnknownSession} {
		scripted(t, func(t *testing.T, conn *Conn, server peer) {
			call := conn.Send(Request{Op: Delete, Path: "/a"})
			server.answer(server.read(), result)
			_, err := call.Wait(t.Context())
			require.ErrorIs(t, err, ErrConnectionLost)
			require.NotErrorIs(t, err, ErrOutcomeUnknown)
			<-conn.Done()
		})
	}
}

func TestSilenceEndsTheConnection(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ peer) {
		start := time.Now()
		<-conn.Done()
		assert.Equal(t, 20*time.Second, time.Since(start), "a third of the granted timeout")
	})
}

func TestWatchSetWhileItsRemovalIsOnTheWayFires(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server peer) {
		watch := func(call *Call, request []byte) *Watch {
			assert.EqualValues(t, 1, request[len(request)-1])
			server.answer(request, codeOK)
			reply, err := call.Wait(t.Context())
			require.NoError(t, err)
			return reply.Watch
		}
		get := Request{Op: Get, Path: "/a", Watch: true}
		watch(conn.Send(get), server.read()).Stop()

		call, request := conn.Send(get), server.read()
		removal := server.read()
		require.EqualValues(t, opcodeRemoveWatch, int32At(removal, 8))
		doomed := watch(call, request)
		require.NoError(t, doomed.Fired().Err())
		server.answer(removal, codeOK)
		<-doomed.Fired().Done()
		assert.False(t, doomed.Deleted())
		assert.NoError(t, conn.Err())
	})
}

func TestWatchOfAnAbandonedCallIsRemoved(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server peer) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := conn.Send(Request{Op: Exists, Path: "/a", Watch: true}).Wait(ctx)
		require.ErrorIs(t, err, context.Canceled)
		server.answer(server.read(), codeNoNode)
		assert.EqualValues(t, opcodeRemoveWatch, int32At(server.read(), 8))
	})
}

func TestSizeIsWhatIsEncoded(t *testing.T) {
	acl := []ACL{{Perms: 1, Scheme: "world", ID: "anyone"}}
	steps := []Request{
		{Op: Create, Path: "/é", Data: []byte("abc"), ACL: acl},
		{Op: Set, Path: "/a", Data: []byte("abc")},
		{Op: Delete, Path: "/a"},
	}
	scripted(t, func(t *testing.T, conn *Conn, server peer) {
		conn.badgeCheck = &Request{Op: Check, Path: badgePath(1)}
		for _, req := range append(steps, []Request{
			{Op: Create, Path: "/a/b", ACL: acl, Ops: []Request{{Op: Create, Path: "/a", ACL: acl, Mode: Container}}},
			{Op: Create, Path: "/a", ACL: acl, Mode: 5, TTL: time.Second},
			{Op: SetACL, Path: "/a", ACL: acl},
			{Op: Multi, Ops: append([]Request{{Op: Check, Path: "/a"}}, steps...)},
			{Op: Exists, Path: "/a"}, {Op: Get, Path: "/a"}, {Op: Children, Path: "/a"},
			{Op: GetACL, Path: "/a"}, {Op: Sync, Path: "/a"},
		}...) {
			conn.Send(req)
			size := len(server.read()) - 4
			assert.NoError(t, checkSize(req.bodySize(), size))
			assert.ErrorIs(t, checkSize(req.bodySize(), size-1), ErrTooLarge)
		}
	})
}

func TestOversizedReplyIsSkipped(t *testing.T) {
	reply := func(xid int32, body int) []byte { return encodeFrame(xid, int64(0), int32(0), make([]byte, body)) }
	stream := bytes.NewReader(append(reply(1, 100), reply(2, 10)...))
	for _, want := range []struct {
		xid   int32
		whole bool
	}{{1, false}, {2, true}} {
		frame, whole, err := readReply(stream, nil, 50)
		require.NoError(t, err)
		assert.Equal(t, want.xid, int32At(frame, 4))
		assert.Equal(t, want.whole, whole)
	}
}

// A server answers credentials without noting that the session is alive.
func TestCredentialsDoNotExtendTheLease(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server peer) {
		exchange := func(call *Call) {
			request := server.read()
			for int32At(request, 4) == xidPing { // which stays unanswered, and so proves nothing
				request = server.read()
			}
			server.answer(request, codeOK)
			_, err := call.Wait(t.Context())
			require.NoError(t, err)
		}
		handshake := time.Now()
		time.Sleep(time.Second)
		exchange(conn.Authenticate("ada:secret"))
		time.Sleep(ProofGap(conn.Session().Timeout))
		for range 2 {
			exchange(conn.Send(Request{Op: Delete, Path: "/a"}))
		}
		conn.mu.Lock()
		defer conn.mu.Unlock()
		assert.Equal(t, handshake, conn.proof.heard)
	})
}
