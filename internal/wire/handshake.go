package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/zkdocent/docent/internal/errs"
)

// A Session is what a client needs to resume its session on any server. With
// a zero ID it asks for a new one.
type Session struct {
	ID       int64
	Password [16]byte
	Timeout  time.Duration
	LastZxid int64

	// ReplySizes keeps the next connection from sending all at once the large reads that
	// have overwhelmed this one.
	ReplySizes ReplySizes
}

// The server ignores the password of a new session. Line ends there make an
// HTTP server, or any that waits for a line, answer and give itself away.
var provocation = [16]byte([]byte("\r\n\r\n\r\n\r\n\r\n\r\n\r\n\r\n"))

// ErrNotServing is how a server without a quorum answers a handshake.
var ErrNotServing = errors.New("it hung up on the handshake")

// Probe reports whether a server would answer a handshake, and closes the socket. It asks
// to resume a session that cannot exist. So unlike a real handshake it opens no session,
// and takes none away from another connection.
func Probe(ctx context.Context, socket net.Conn, lastZxid int64) error {
	defer socket.Close()
	const noSession = 1 // No session has this ID, since a real one starts with its server's start time.
	_, err := handshake(ctx, socket, Session{ID: noSession, Password: provocation, Timeout: time.Second, LastZxid: lastZxid})
	if errors.Is(err, ErrSessionExpired) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%w: it has a session that cannot exist", ErrNotZooKeeper))
}

// handshake opens or resumes a session, and returns it as granted.
func handshake(ctx context.Context, socket net.Conn, want Session) (Session, error) {
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	got, err := exchangeHandshake(socket, want)
	switch {
	case !stop():
		return Session{}, fmt.Errorf("no answer to the handshake: %w", ctx.Err())
	case errs.IsAny(err, closedByPeer...):
		return Session{}, ErrNotServing
	}
	return got, err
}

func exchangeHandshake(socket io.ReadWriter, want Session) (Session, error) {
	if want.ID == 0 {
		want.Password = provocation
	}
	const protocolVersion int32 = 0
	request := encodeFrame(protocolVersion, want.LastZxid, milliseconds(want.Timeout), want.ID, want.Password[:])
	if _, err := socket.Write(request); err != nil {
		return Session{}, err
	}

	const shortest, longest = 36, 37 // A reply is one byte longer if it has the read-only flag.
	reply := make([]byte, 4+longest)
	if _, err := io.ReadFull(socket, reply[:4]); err != nil {
		return Session{}, err
	}
	size := int32At(reply, 0)
	if size < shortest || size > longest {
		return Session{}, fmt.Errorf("%w: its answer begins with %q", ErrNotZooKeeper, reply[:4])
	}
	if _, err := io.ReadFull(socket, reply[4:4+size]); err != nil {
		return Session{}, err
	}

	got := Session{
		Timeout:    time.Duration(int32At(reply, 8)) * time.Millisecond,
		ID:         int64At(reply, 12),
		Password:   [16]byte(reply[24:]),
		LastZxid:   want.LastZxid,
		ReplySizes: want.ReplySizes,
	}
	switch {
	case want.ID != 0 && got.ID != want.ID: // ClickHouse Keeper may report an expiry by giving a new ID.
		return Session{}, ErrSessionExpired
	case got.ID == 0 || got.Timeout <= 0:
		return Session{}, fmt.Errorf("%w: it granted no session", ErrNotZooKeeper)
	}
	return got, nil
}

func milliseconds(d time.Duration) int32 { return int32(d.Milliseconds()) }
