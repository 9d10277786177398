package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/sasl"
)

// A dialer opens connections that are ready for use. It is safe for concurrent use.
type dialer struct {
	config *Config

	oldServers sync.Map    // has the endpoints that are before ZooKeeper 3.6, as keys
	answered   atomic.Bool // a server has said what its features are

	mu          sync.Mutex
	subjectSize int // the longest subject of a certificate that it has presented
}

func (d *dialer) probe(ctx context.Context, at endpoint, lastZxid int64) error {
	socket, err := d.openSocket(ctx, at)
	if err != nil {
		return err
	}
	return wire.Probe(ctx, socket, lastZxid)
}

// open resumes s, or opens it if resume has no ID.
//
// A server grants a session before the login, and a client that it refuses cannot close that.
// So the next attempt takes the same session up again, rather than leave one behind each time.
func (d *dialer) open(ctx context.Context, at endpoint, s *Session, resume wire.Session) (*wire.Conn, error) {
	if resume.ID == 0 && s.unused.ID != 0 {
		if conn, err := d.connect(ctx, at, s, s.unused); !errors.Is(err, wire.ErrSessionExpired) {
			return conn, err
		}
	}
	return d.connect(ctx, at, s, resume)
}

// connect asks the server for its features. One before ZooKeeper 3.6 says that it does not know
// the question, and hangs up. Other implementations may just hang up, which looks like a lost
// connection. After two hang-ups in a row, connect stops asking, unless some server has answered the
// question before.
func (d *dialer) connect(ctx context.Context, at endpoint, s *Session, resume wire.Session) (*wire.Conn, error) {
	for hangUps := 0; ; hangUps++ {
		_, old := d.oldServers.Load(at)
		asks := !old && hangUps < 2
		conn, err := d.handshake(ctx, at, s, resume)
		if err != nil {
			return nil, err
		}
		if err = d.prepare(ctx, conn, s, asks); err == nil {
			d.answered.CompareAndSwap(false, asks)
			s.lease.limit(conn.Session().Timeout)
			return conn, nil
		}
		conn.Close()
		if conn.ServerIsOld() {
			d.oldServers.Store(at, true)
		} else if !asks || d.answered.Load() || !errors.Is(err, wire.ErrConnectionLost) {
			return nil, fmt.Errorf("after the handshake: %w", err)
		}
		resume = conn.Session()
	}
}

func (d *dialer) handshake(ctx context.Context, at endpoint, s *Session, resume wire.Session) (*wire.Conn, error) {
	var login sasl.Login
	if d.config.SASL != nil { // This comes first, since a handshake without a login would only keep the session alive.
		var err error
		if login, err = d.config.SASL.Prepare(ctx, at.host); err != nil {
			return nil, err
		}
	}
	socket, err := d.openSocket(ctx, at)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Open(ctx, socket, wire.Config{
		Session:        resume,
		Settings:       &d.config.Settings,
		Ephemerals:     &s.ephemerals,
		IdentitiesSize: d.identitiesSize(login.Identity),
		Login:          login.Run,
		OnHeard:        s.lease.extend,
		OnHandshake: func(granted wire.Session) {
			if resume.ID == 0 {
				s.unused = granted
			} else { // The server has the new timeout now, even if the rest of the set-up fails.
				s.lease.limit(granted.Timeout)
			}
		},
	})
	if err != nil && ctx.Err() != nil {
		s.strayHandshake.Store(true)
	}
	return conn, err
}

// prepare authenticates, catches up, takes over from the earlier connections and may detect the
// server's features, all in one round trip.
func (d *dialer) prepare(ctx context.Context, conn *wire.Conn, s *Session, detect bool) error {
	var calls []*wire.Call
	for _, c := range d.config.Credentials {
		calls = append(calls, conn.Authenticate(c.User+":"+c.Password))
	}
	// The server may lag behind what this client has read or written elsewhere.
	calls = append(calls, conn.Send(wire.Request{Op: wire.Sync, Path: "/"}))
	awaitBadge := func(context.Context) error { return nil }
	if s.Err() == nil { // Otherwise the connection only serves to close the session.
		awaitBadge = conn.TakeOver(s.former)
	}
	if detect {
		calls = append(calls, conn.DetectFeatures())
	}
	for _, call := range calls {
		if _, err := call.Wait(ctx); err != nil {
			return err
		}
	}
	return awaitBadge(ctx)
}

func (d *dialer) openSocket(ctx context.Context, at endpoint) (net.Conn, error) {
	var tlsConfig *tls.Config
	if d.config.TLS != nil {
		tlsConfig = d.config.TLS.Clone()
		d.noteCertificates(tlsConfig)
	}
	return Dial(ctx, d.config.Dial, tlsConfig, at.host, at.address)
}

// Dial opens a socket to one address of a host, as a client does. A nil dial stands for plain TCP.
// With a tlsConfig it also makes the TLS handshake, and verifies the host unless that names another.
func Dial(ctx context.Context, dial DialFunc, tlsConfig *tls.Config, host, address string) (net.Conn, error) {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil || tlsConfig == nil {
		return socket, err
	}
	tlsConfig = tlsConfig.Clone()
	tlsConfig.ServerName = cmp.Or(tlsConfig.ServerName, host)
	secure := tlsSocket{tls.Client(socket, tlsConfig)}
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secure, nil
}

// A tlsSocket closes without a farewell, which a dead link blocks for seconds.
type tlsSocket struct{ *tls.Conn }

func (s tlsSocket) Close() error { return s.NetConn().Close() }
