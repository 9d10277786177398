package zktest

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

// queryTimeout bounds one exchange with a server that may have stopped answering.
const queryTimeout = 2 * time.Second

// A role is what a server says that it does.
type role int

const (
	silent role = iota
	looking
	following
	leading
)

func (r role) serves() bool { return r == following || r == leading }

func (s *Server) role(ctx context.Context) role {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := s.ask(ctx, "srvr")
	if err != nil {
		return silent
	}
	switch field(answer, "Mode:") {
	case "leader", "standalone":
		return leading
	case "follower":
		return following
	}
	return looking
}

// Watches returns the number of watches, on data and on children, that the server holds.
func (s *Server) Watches(ctx context.Context) (int, error) {
	answer, err := s.ask(ctx, "mntr")
	if err == nil {
		if n, err := strconv.Atoi(field(answer, "zk_watch_count\t")); err == nil {
			return n, nil
		}
		err = fmt.Errorf("it answered %.100q", answer)
	}
	return 0, s.failed("count the watches of", err)
}

// ask sends one of ZooKeeper's four-letter words.
func (s *Server) ask(ctx context.Context, word string) (string, error) {
	var dialer interface {
		DialContext(ctx context.Context, network, addr string) (net.Conn, error)
	} = new(net.Dialer)
	if config := s.ensemble.TLSConfig(); config != nil {
		dialer = &tls.Dialer{Config: config}
	}
	conn, err := dialer.DialContext(ctx, "tcp", s.Addr())
	if err != nil {
		return "", err
	}
	defer closeWith(ctx, conn)()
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
