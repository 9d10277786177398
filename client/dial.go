package client

import (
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
	config  *config
	servers []string // the one tried longest ago comes first
	last    string   // the address of the latest connection

	subjectSize int // the longest subject of a certificate that it has presented
}

func newDialer(cfg *config, servers []string) *dialer {
	shuffle(servers)
	return &dialer{config: cfg, servers: servers}
}

func shuffle[T any](s []T) {
	rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// round tries each server once, and reports every failure as it happens. If
// all fail, futile says that each was misconfigured rather than down.
func (d *dialer) round(ctx context.Context, s *Session, resume wire.Session, round int, report func(error)) (conn *wire.Conn, futile bool, err error) {
	futile = true
	for range d.servers {
		next := d.servers[0]
		d.servers = append(d.servers[1:], next)
		conn, err = d.tryServer(ctx, next, s, resume, s.patience(round))
		if err == nil || errors.Is(err, ErrSessionExpired) || ctx.Err() != nil {
			return conn, false, err
		}
		futile = futile && misconfigured(err)
		report(err)
	}
	return nil, futile, err
}

// tryServer tries every address that the server's name has now.
func (d *dialer) tryServer(ctx context.Context, server string, s *Session, resume wire.Session, patience time.Duration) (*wire.Conn, error) {
	host, port, _ := net.SplitHostPort(server) // it has been parsed before
	addresses, failure := d.resolve(ctx, host, port, patience)
	for _, address := range addresses {
		attempt, cancel := context.WithTimeout(ctx, patience)
		conn, err := d.open(attempt, host, address, s, resume)
		cancel()
		if err == nil {
			d.last = address
			return conn, nil
		}
		if errors.Is(err, ErrSessionExpired) {
			return nil, err
		}
		if !misconfigured(failure) { // which says more than a refusal on another address
			failure = err
		}
	}
	return nil, fmt.Errorf("server %s: %w", server, failure)
}

func (d *dialer) resolve(ctx context.Context, host, port string, patience time.Duration) ([]string, error) {
	if d.config.dial != nil {
		return []string{net.JoinHostPort(host, port)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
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
		MaxRequestSize: d.config.maxRequestSize,
		Ephemerals:     &s.ephemerals,
		IdentitiesSize: d.identitiesSize(),
		OnHeard:        s.extendLease,
	})
	if err != nil {
		return nil, err
	}
	if resume.ID != 0 {
		s.limitTimeout(conn.Session().Timeout)
	}

	var calls []*wire.Call
	for _, c := range d.config.credentials {
		calls = append(calls, conn.Authenticate(c.user+":"+c.password))
	}
	// The server may lag behind what this client has read or written elsewhere.
	calls = append(calls, conn.Send(wire.Request{Op: wire.Sync, Path: "/"}))
	for _, call := range calls {
		if _, err := call.Wait(ctx); err != nil {
			conn.Close()
			return nil, fmt.Errorf("after the handshake: %w", err)
		}
	}
	s.limitTimeout(conn.Session().Timeout)
	return conn, nil
}

func (d *dialer) openSocket(ctx context.Context, host, address string) (net.Conn, error) {
	dial := d.config.dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil || d.config.tls == nil {
		return socket, err
	}
	tlsConfig := d.config.tls.Clone()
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

// misconfigured reports whether err is an answer that waiting will not change.
func misconfigured(err error) bool {
	var alert *net.OpError // how crypto/tls reports that the server refused us
	return errors.Is(err, ErrNotZooKeeper) || errors.Is(err, ErrAuthFailed) ||
		errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.As(err, new(tls.RecordHeaderError)) ||
		errors.As(err, &alert) && alert.Op == "remote error"
}

// patience is how long one server gets to take the session. It starts short,
// to pass over a silent server, and grows in case the link is just slow.
func (s *Session) patience(round int) time.Duration {
	const least, most, doublings = 250 * time.Millisecond, time.Second, 4
	timeout, atStake := s.leaseAtStake()
	patience := min(max(timeout/12, least), most) << min(round, doublings)
	if atStake {
		return min(patience, timeout/12)
	}
	return patience
}
