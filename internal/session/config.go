package session

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/sasl"
)

// Config is a client's options. It does not change once the Supervisor has started.
type Config struct {
	wire.Settings
	Servers     []string      // each is host:port
	Timeout     time.Duration // the session timeout to ask for
	Retry       retry.Policy
	Logger      *slog.Logger
	TLS         *tls.Config // nil for plain TCP
	Dial        DialFunc    // nil for the system's
	Credentials []Credential
	SASL        sasl.Credentials // nil without SASL; the Supervisor closes them

	// NewOwner is called once for each session, before that has a connection.
	NewOwner func(*Session) Owner

	// These tell the client what happens. They must not block.
	OnState   func(previous, next State)
	OnRetry   func(ctx context.Context, delay time.Duration, err error)
	OnRenewal func(left, timeout time.Duration) // with what was left of the lease, if there is a hold

	HasHooks bool // someone hears of the client's events, so it is worth measuring for them
}

// A DialFunc opens a socket.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A Credential is a user of the digest scheme.
type Credential struct{ User, Password string }
