// Package fourletter asks a server about itself, with ZooKeeper's four-letter words.
package fourletter

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// roleTimeout is how long a server may take to answer before it counts as silent.
const roleTimeout = 2 * time.Second

// A Role is what a server says that it does.
type Role int

// The roles. A standalone server is Leading.
const (
	Silent Role = iota
	Looking
	Following
	Leading
)

// Serves reports whether a server in this role accepts clients.
func (r Role) Serves() bool { return r == Following || r == Leading }

// A Server is a client port.
type Server struct {
	Addr string
	TLS  *tls.Config // nil for plain TCP
}

// Role asks the server what it does.
func (s Server) Role(ctx context.Context) Role {
	ctx, cancel := context.WithTimeout(ctx, roleTimeout)
	defer cancel()
	answer, err := s.ask(ctx, "srvr")
	if err != nil {
		return Silent
	}
	switch field(answer, "Mode:") {
	case "leader", "standalone":
		return Leading
	case "follower":
		return Following
	}
	return Looking
}

// Watches returns the number of watches, on data and on children, that the server holds.
func (s Server) Watches(ctx context.Context) (int, error) { return s.metric(ctx, "zk_watch_count") }

// DigestMismatches returns how often the server has found that its data differs from what the leader had.
func (s Server) DigestMismatches(ctx context.Context) (int, error) {
	return s.metric(ctx, "zk_digest_mismatches_count")
}

func (s Server) metric(ctx context.Context, name string) (int, error) {
	answer, err := s.ask(ctx, "mntr")
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(field(answer, name+"\t"))
	if err != nil {
		return 0, fmt.Errorf("it answered %.100q", answer)
	}
	return n, nil
}

func (s Server) ask(ctx context.Context, word string) (string, error) {
	dial := new(net.Dialer).DialContext
	if s.TLS != nil {
		dial = (&tls.Dialer{Config: s.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", s.Addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case len(answer) > 0:
		return string(answer), nil // The server may reset the connection once it has answered.
	case err == nil:
		err = io.ErrUnexpectedEOF
	}
	return "", err
}

// field returns the rest of the line that starts with name.
func field(answer, name string) string {
	for line := range strings.Lines(answer) {
		if value, ok := strings.CutPrefix(line, name); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
