package zktest

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// standInTimeout is long enough that a pause in a debugger does not lose a hold.
const standInTimeout = time.Hour

// lastToken is that of the newest hold from NewHold.
var lastToken atomic.Int64

// NewHold returns a real hold for a unit test, and a function that loses it. It
// needs no server, and works under [testing/synctest]. Each hold's token is
// greater than those before.
//
// When lose returns, the hold's context has ended, and its error matches
// [client.ErrLost] and [client.ErrSessionExpired], unless it had been released.
// A hold that still lasts when the test ends is lost then.
//
// The hold belongs to no lock and to no client of yours, so nothing re-enters
// it, and a transaction with its Guard fails.
func NewHold(t testing.TB) (hold *recipes.Hold, lose func()) {
	t.Helper()
	server := &standIn{token: lastToken.Add(1)}
	server.session, server.expire = context.WithCancel(context.Background())
	t.Cleanup(server.serving.Wait)
	c := Connect(t, "stand-in", client.WithDialer(server.dial), client.WithLogger(nil))
	hold, err := holdOn(c)
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	t.Cleanup(func() {
		_ = c.Close()
		_ = hold.Release() // a lost hold keeps a timer until then
	})
	return hold, func() {
		server.expire()
		<-hold.Context().Done()
		_ = c.Close() // or it would go on asking for a new session
	}
}

func holdOn(c *client.Client) (*recipes.Hold, error) {
	ctx, cancel := context.WithTimeout(context.Background(), setupTimeout)
	defer cancel()
	session, err := c.Session(ctx)
	if err != nil {
		return nil, err
	}
	node, _, err := session.CreateTicket(ctx, "/zktest", string(recipes.KindLock), nil)
	if err != nil {
		return nil, err
	}
	return recipes.NewHold(ctx, node)
}

// A standIn plays, in memory, as much of a server as one hold needs. Its one
// session and its one node both have the token for an ID.
type standIn struct {
	token   int64
	session context.Context
	expire  context.CancelFunc
	serving sync.WaitGroup
}

func (s *standIn) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	s.serving.Go(func() { s.serve(far) })
	return near, nil
}

func (s *standIn) serve(conn net.Conn) {
	defer conn.Close()
	if _, err := readFrame(conn); err != nil {
		return
	}
	id := s.token
	if s.session.Err() != nil {
		id = 0
	}
	const protocolVersion, passwordSize = int32(0), int32(16)
	_, err := conn.Write(newFrame(protocolVersion, int32(standInTimeout.Milliseconds()), id, passwordSize, [passwordSize]byte{}))
	defer closeWith(s.session, conn)()
	for err == nil {
		var request frame
		if request, err = readFrame(conn); err == nil {
			_, err = conn.Write(s.answer(request))
		}
	}
}

func (s *standIn) answer(request frame) frame {
	const ok, unimplemented, none = int32(0), int32(-6), int32(-1)
	xid, r := parseRequest(request)
	reply := func(body ...any) frame { return newFrame(append([]any{xid, s.token, ok}, body...)...) }
	switch r.Op {
	case opPing, OpDelete, OpRemoveWatches, OpSetWatches, OpClose:
		return reply()
	case OpSync:
		return reply(int32(len(r.Path)), []byte(r.Path))
	case OpCreate:
		path := fmt.Appendf(nil, "%s%010d", r.Path, 0)
		return reply(int32(len(path)), path)
	case OpGet: // no data, and a Stat that starts with the czxid
		return reply(none, s.token, [60]byte{})
	case OpCheck: // one result, and the end of the list
		return reply(OpCheck, false, ok, none, true, none)
	default:
		return newFrame(xid, s.token, unimplemented)
	}
}
