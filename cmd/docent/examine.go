package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// An examiner finds out how one server is, and leaves nothing on it.
type examiner struct {
	chroot   string
	options  []client.Option
	tls      *tls.Config // nil for plain TCP
	patience time.Duration
}

// addressesOf returns what to dial. That is the name itself, unless it stands for several
// servers. An IPv4 address and an IPv6 address are taken to be one server's.
func addressesOf(ctx context.Context, server string) []string {
	host, port, _ := net.SplitHostPort(server)                 // it has been parsed before
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // dialling reports the error
	slices.SortFunc(ips, netip.Addr.Compare)
	var v4, v6 []string
	for _, ip := range slices.Compact(ips) {
		if ip = ip.Unmap(); ip.Is4() {
			v4 = append(v4, net.JoinHostPort(ip.String(), port))
		} else {
			v6 = append(v6, net.JoinHostPort(ip.String(), port))
		}
	}
	switch {
	case len(v4) > 1:
		return v4
	case len(v6) > 1 && len(v4) == 0:
		return v6
	}
	return []string{server}
}

// The roles of a server that has no quorum.
const roleLooking, roleReadOnly = "looking", "read-only"

func (e examiner) examine(ctx context.Context, name, address string) serverHealth {
	s := serverHealth{Server: name, Role: e.askRole(ctx, name, address)}
	if address != name {
		s.Address = address
	}
	// A client would keep trying a server that is down, so one handshake comes first.
	socket, err := e.dial(ctx, name, address)
	if err == nil {
		err = wire.Probe(ctx, socket, 0)
	}
	if err == nil {
		err = e.trySession(ctx, &s, address)
	}
	s.err = err
	if err == nil {
		return s
	}
	if ctx.Err() == nil && s.Role != "" { // it may have lost its quorum since it was asked
		s.Role = cmp.Or(e.askRole(ctx, name, address), s.Role)
	}
	timedOut := errors.Is(err, context.DeadlineExceeded)
	var dialErr *net.OpError
	switch {
	case statusOf(err) == exitDenied:
		s.Problem = errorLine.Replace(err.Error())
	case s.Role == roleLooking:
		s.lacksQuorum, s.Problem = true, "it runs, but is not part of a quorum"
	case s.Role == roleReadOnly:
		s.lacksQuorum, s.Problem = true, "it is not part of a quorum, and serves only read-only clients"
	case timedOut && (s.Role != "" || s.SessionTimeout != 0): // opening a session is a write too
		s.lacksQuorum, s.Problem = s.Role != "standalone", fmt.Sprintf("it answers, but committed nothing within %v", e.patience)
	case timedOut:
		s.Problem = fmt.Sprintf("no answer within %v", e.patience)
	case errors.Is(err, wire.ErrNotServing):
		s.Problem = "it hung up; it may expect TLS, be at its connection limit, or have no quorum"
	case errors.As(err, &dialErr) && dialErr.Op == "dial":
		s.Problem = dialErr.Err.Error()
	default:
		s.Problem = errorLine.Replace(err.Error())
	}
	return s
}

// trySession does what a program would: it logs in, reads and writes.
func (e examiner) trySession(ctx context.Context, s *serverHealth, address string) error {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	c, err := client.Connect(ctx, s.Server+e.chroot, append(slices.Clip(e.options), client.WithDialer(dial))...)
	if err != nil {
		return err
	}
	defer interruptible(ctx, c.Close) //nolint:errcheck // a session that cannot be closed in time expires
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	s.SessionTimeout = session.Timeout().Seconds()

	start := time.Now()
	exists, _, err := session.Exists(ctx, "/")
	if errs.Ignore(err, client.ErrNoAuth) != nil {
		return err
	}
	s.Latency = time.Since(start).Seconds()
	if !exists && err == nil {
		s.Problem = fmt.Sprintf("the chroot %s does not exist yet", e.chroot)
	}

	// This goes through the quorum and its logs, but changes nothing and needs no permission.
	start = time.Now()
	if err := session.CatchUp(ctx, "/"); err != nil {
		return err
	}
	s.Commits, s.Commit = true, time.Since(start).Seconds()
	return nil
}

var modeLine = regexp.MustCompile(`(?m)^Mode: ([a-z-]{1,20})\r?$`)

// askRole returns "" if the server will not tell. Its silence leaves time for the rest.
func (e examiner) askRole(ctx context.Context, name, address string) string {
	ctx, cancel := context.WithTimeout(ctx, e.patience/3)
	defer cancel()
	socket, err := e.dial(ctx, name, address)
	if err != nil {
		return ""
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := io.WriteString(socket, "srvr"); err != nil {
		return ""
	}
	answer, _ := io.ReadAll(io.LimitReader(socket, 4<<10)) // a server may reset the connection once it has answered
	if mode := modeLine.FindSubmatch(answer); mode != nil {
		return string(mode[1])
	}
	if strings.Contains(string(answer), "not currently serving requests") {
		return roleLooking
	}
	return ""
}

func (e examiner) dial(ctx context.Context, name, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(name) // It has been parsed before.
	socket, err := session.Dial(ctx, nil, e.tls, host, address)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("it hung up on the TLS handshake, so it may not speak TLS: %w", err)
	}
	return socket, err
}
