package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/wire"
)

// A dialer chooses servers and opens connections that are ready for use.
type dialer struct {
	config  *Config
	servers []string // the one tried longest ago comes first
	last    string   // the address of the latest connection

	subjectSize int // the longest subject of a certificate that it has presented
}

func newDialer(cfg *Config) *dialer {
	servers := slices.Clone(cfg.Servers)
	shuffle(servers)
	return &dialer{config: cfg, servers: servers}
}

func shuffle[T any](s []T) {
	rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// round tries each server once, and reports every failure as it happens. If
// all fail, misconfigured says that each refused the client rather than was down.
func (d *dialer) round(ctx context.Context, s *Session, resume wire.Session, round int, report func(error)) (conn *wire.Conn, misconfigured bool, err error) {
	misconfigured = true
	for range d.servers {
		next := d.servers[0]
		d.servers = append(d.servers[1:], next)
		conn, err = d.tryServer(ctx, next, s, resume, handshakeTimeout(s, round))
		if err == nil || errors.Is(err, wire.ErrSessionExpired) || ctx.Err() != nil {
			return conn, false, err
		}
		misconfigured = misconfigured && isMisconfiguration(err)
		report(err)
	}
	return nil, misconfigured, err
}

// tryServer tries every address that the server's name has now.
func (d *dialer) tryServer(ctx context.Context, server string, s *Session, resume wire.Session, timeout time.Duration) (*wire.Conn, error) {
	host, port, _ := net.SplitHostPort(server) // it has been parsed before
	addresses, failure := d.resolve(ctx, host, port, timeout)
	for _, address := range addresses {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		conn, err := d.open(attempt, host, address, s, resume)
		cancel()
		if err == nil {
			d.last = address
			return conn, nil
		}
		if errors.Is(err, wire.ErrSessionExpired) {
			return nil, err
		}
		if !isMisconfiguration(failure) { // which says more than a refusal on another address
			failure = err
		}
	}
	return nil, fmt.Errorf("server %s: %w", server, failure)
}

func (d *dialer) resolve(ctx context.Context, host, port string, timeout time.Duration) ([]string, error) {
	if d.config.Dial != nil {
		return []string{net.JoinHostPort(host, port)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	for i, ip := range addresses {
		addresses[i] = net.JoinHostPort(ip, port)
	}
	shuffle(addresses)
	if i := slices.Index(addresses, d.last); i >= 0 { // it has just failed
		addresses = append(slices.Delete(addresses, i, i+1), d.last)
	}
	return addresses, err
}

func (d *dialer) open(ctx context.Context, host, address string, s *Session, resume wire.Session) (*wire.Conn, error) {
	socket, err := d.openSocket(ctx, host, address)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Open(ctx, socket, wire.Config{
		Session:        resume,
		Settings:       &d.config.Settings,
		Ephemerals:     &s.ephemerals,
		IdentitiesSize: d.identitiesSize(),
		OnHeard:        s.lease.extend,
	})
	if err != nil {
		return nil, err
	}
	if resume.ID != 0 {
		s.lease.limit(conn.Session().Timeout)
	}

	var calls []*wire.Call
	for _, c := range d.config.Credentials {
		calls = append(calls, conn.Authenticate(c.User+":"+c.Password))
	}
	// The server may lag behind what this client has read or written elsewhere.
	calls = append(calls, conn.Send(wire.Request{Op: wire.Sync, Path: "/"}))
	for _, call := range calls {
		if _, err := call.Wait(ctx); err != nil {
			conn.Close()
			return nil, fmt.Errorf("after the handshake: %w", err)
		}
	}
	s.lease.limit(conn.Session().Timeout)
	return conn, nil
}

func (d *dialer) openSocket(ctx context.Context, host, address string) (net.Conn, error) {
	dial := d.config.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil || d.config.TLS == nil {
		return socket, err
	}
	tlsConfig := d.config.TLS.Clone()
	if tlsConfig.ServerName == "" {
		tlsConfig.ServerName = host
	}
	d.noteCertificates(tlsConfig)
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

// isMisconfiguration reports whether err is an answer that waiting will not change.
func isMisconfiguration(err error) bool {
	var alert *net.OpError // how crypto/tls reports that the server refused us
	return errors.Is(err, wire.ErrNotZooKeeper) || errors.Is(err, wire.ErrAuthFailed) ||
		errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.As(err, new(tls.RecordHeaderError)) ||
		errors.As(err, &alert) && alert.Op == "remote error"
}

// handshakeTimeout is how long one server gets to take the session. It starts
// short, to pass over a silent server, and grows in case the link is just slow.
func handshakeTimeout(s *Session, round int) time.Duration {
	const least, most, doublings = 250 * time.Millisecond, time.Second, 4
	sessionTimeout := cmp.Or(s.lease.Timeout(), s.Config().Timeout)
	timeout := min(max(sessionTimeout/12, least), most) << min(round, doublings)
	if s.lease.atStake() {
		return min(timeout, sessionTimeout/12)
	}
	return timeout
}
