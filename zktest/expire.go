package zktest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/zkdocent/docent/zktest/internal/jute"
)

// queryTimeout bounds one exchange with a server that may have stopped answering.
const queryTimeout = 2 * time.Second

// A session is what a server granted in a handshake. Its id is 0 if the session had expired.
type session struct {
	id            int64
	password      []byte
	timeoutMillis int32
	server        string
}

func parseSession(reply jute.Frame) (s session) {
	d := reply.Decoder()
	_, s.timeoutMillis, s.id, s.password = d.Int32(), d.Int32(), d.Int64(), d.Bytes()
	return s
}

// ExpireSessions ends every session that the proxy has seen so far, and returns
// once they and their ephemeral nodes are gone. It goes straight to the servers,
// so it works under any of the proxy's faults. It needs a server with a quorum.
//
// It cannot log in to servers that require SASL. There it lets the sessions time out, which takes
// four ticks.
func (p *Proxy) ExpireSessions(ctx context.Context) error {
	if err := p.expiring.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("zktest: expire sessions: %w", err)
	}
	defer p.expiring.Release(1)
	// A client is thrown out when its session is resumed, and would take it straight back.
	p.admission.set(true)
	defer p.admission.set(false)

	p.mu.Lock()
	sessions := slices.Collect(maps.Values(p.sessions))
	p.mu.Unlock()
	for _, s := range sessions {
		if err := p.expire(ctx, s); err != nil {
			return fmt.Errorf("zktest: expire session %#x: %w", s.id, err)
		}
		p.mu.Lock()
		delete(p.sessions, s.id)
		p.mu.Unlock()
	}
	return nil
}

// expire tries the servers in turn, starting with the session's own.
func (p *Proxy) expire(ctx context.Context, s session) error {
	for i := slices.Index(p.servers, s.server); ; i++ {
		server := p.servers[i%len(p.servers)]
		err := s.closeOn(ctx, p.dial, server)
		if err == nil {
			return nil
		}
		if errors.Is(err, errLoginRequired) {
			s.starve(ctx, p.dial, server)
		}
		if !sleep(ctx, pollInterval) {
			return fmt.Errorf("%w; the last try: %w", context.Cause(ctx), err)
		}
	}
}

// closeOn resumes the session on a server and closes it, unless it is over already.
func (s session) closeOn(ctx context.Context, dial dialer, server string) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := dial(ctx, server)
	if err != nil {
		return err
	}
	defer closeWith(ctx, conn)()

	if granted, err := s.resume(conn); err != nil || granted.id == 0 {
		return err
	}
	const closeXid, codeLoginRequired = int32(1), -124
	if _, err := conn.Write(jute.New(closeXid, OpClose)); err != nil {
		return err
	}
	reply, err := readFrame(conn)
	if err != nil {
		return err
	}
	switch xid, code := replyHeader(reply); {
	case code == codeLoginRequired:
		return errLoginRequired
	case xid != closeXid || code != 0:
		return fmt.Errorf("%s answered the close with xid %d and error %d", server, xid, code)
	}
	return nil
}

var errLoginRequired = errors.New("the server requires a login")

// starve ends a session that cannot be closed without a login. It resumes the session with the
// shortest timeout that the server grants, and lets that pass. The caller checks the outcome.
func (s session) starve(ctx context.Context, dial dialer, server string) {
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := dial(query, server)
	if err != nil {
		return
	}
	hangUp := closeWith(query, conn)
	s.timeoutMillis = 1
	granted, _ := s.resume(conn)
	hangUp()
	sleep(ctx, 2*time.Duration(granted.timeoutMillis)*time.Millisecond) // A server rounds up to its next tick.
}

// resume makes the handshake, and returns what the server has granted.
func (s session) resume(conn net.Conn) (session, error) {
	const protocolVersion, lastZxid = int32(0), int64(0)
	if _, err := conn.Write(jute.New(protocolVersion, lastZxid, s.timeoutMillis, s.id, s.password)); err != nil {
		return session{}, err
	}
	reply, err := readFrame(conn)
	if err != nil {
		return session{}, err
	}
	return parseSession(reply), nil
}
