package zktest

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest/internal/jute"
)

const (
	codeNoNode    = -101
	flagEphemeral = 1
	flagContainer = 4
	flagTTL       = 5
)

// A rawConn speaks ZooKeeper's protocol with no retries and no pings, so a test sees just what the wire does.
type rawConn struct {
	t testing.TB
	net.Conn
	session session
	xid     int32
}

func dialRaw(t testing.TB, addr string) *rawConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &rawConn{t: t, Conn: conn}
}

func connectRaw(t testing.TB, addr string) *rawConn {
	t.Helper()
	c := dialRaw(t, addr)
	c.greet(newSession)
	c.session = parseSession(c.read())
	require.NotZero(t, c.session.id)
	return c
}

var newSession = session{timeoutMillis: 60_000, password: make([]byte, 16)}

func (c *rawConn) greet(s session) {
	_, _ = c.Write(jute.New(int32(0), int64(0), s.timeoutMillis, s.id, s.password))
}

func (c *rawConn) send(op Op, body []any) {
	c.xid++
	_, _ = c.Write(jute.New(c.xid, op, body)) // The next read shows a failure.
}

func (c *rawConn) readWithin(d time.Duration) (jute.Frame, error) {
	_ = c.SetReadDeadline(time.Now().Add(d))
	return readFrame(c)
}

func (c *rawConn) read() jute.Frame {
	c.t.Helper()
	f, err := c.readWithin(patience)
	require.NoError(c.t, err)
	return f
}

// call returns the error code of the reply.
func (c *rawConn) call(op Op, body []any) int32 {
	c.t.Helper()
	c.send(op, body)
	for {
		if xid, code := replyHeader(c.read()); xid == c.xid {
			return code
		}
	}
}

func (c *rawConn) create(path string, flags int32) {
	c.t.Helper()
	require.Zero(c.t, c.call(OpCreate, createBody(path, flags)))
}

func (c *rawConn) exists(path string) bool {
	c.t.Helper()
	require.Zero(c.t, c.call(OpSync, body(path)))
	code := c.call(OpExists, body(path, false))
	require.Contains(c.t, []int32{0, codeNoNode}, code)
	return code == 0
}

func (c *rawConn) awaitExists(path string, want bool) {
	c.t.Helper()
	ctx := patient(c.t)
	for c.exists(path) != want {
		require.True(c.t, sleep(ctx, pollInterval), "whether %s exists never became %v", path, want)
	}
}

func (c *rawConn) requireSilent() {
	c.t.Helper()
	_, err := c.readWithin(quiet)
	require.True(c.t, isTimeout(err), "want silence, got error %v", err)
}

func (c *rawConn) requireClosed() {
	c.t.Helper()
	_, err := c.readWithin(patience)
	require.True(c.t, err != nil && !isTimeout(err), "want a close, got error %v", err)
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

func body(fields ...any) []any { return fields }

func createBody(path string, flags int32) []any {
	const allPermissions = int32(31)
	return body(path, "", int32(1), allPermissions, "world", "anyone", flags)
}
