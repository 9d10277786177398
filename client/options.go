package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/sasl"
)

// DefaultMaxRequestSize is ZooKeeper's default for jute.maxbuffer, in bytes.
const DefaultMaxRequestSize = 1<<20 - 1

// An Option configures a [Client].
type Option func(*config)

type config struct {
	session.Config
	hooks      []func(context.Context, Event)
	mechanisms []sasl.Mechanism
}

func newConfig(connect string, opts []Option) (*config, error) {
	servers, root, err := syntax.ParseConnectString(connect)
	if err != nil {
		return nil, err
	}
	cfg := &config{Config: session.Config{
		Settings: wire.Settings{Root: root, ACL: toWireACL([]ACL{WorldACL(PermAll)}), MaxRequestSize: DefaultMaxRequestSize},
		Servers:  servers,
		Timeout:  30 * time.Second,
		Logger:   slog.Default(),
	}}
	for _, opt := range opts {
		opt(cfg)
	}
	const smallestRequestLimit, largestRequestLimit = 1 << 10, 1 << 27
	switch {
	case cfg.Timeout < time.Millisecond || cfg.Timeout.Milliseconds() > math.MaxInt32:
		return nil, fmt.Errorf("%w: the session timeout %v is not between 1 ms and 24 days", ErrBadArguments, cfg.Timeout)
	case cfg.MaxRequestSize < smallestRequestLimit || cfg.MaxRequestSize > largestRequestLimit:
		return nil, fmt.Errorf("%w: the request limit of %d bytes is not between 1 KiB and 128 MiB", ErrBadArguments, cfg.MaxRequestSize)
	case len(cfg.ACL) == 0:
		return nil, fmt.Errorf("%w: WithACL needs at least one entry", ErrInvalidACL)
	case slices.ContainsFunc(cfg.Credentials, func(c session.Credential) bool { return c.User == "" || strings.Contains(c.User, ":") }):
		return nil, fmt.Errorf("%w: a digest user must have a name, with no colon in it", ErrBadArguments)
	case len(cfg.mechanisms) > 1 || slices.Contains(cfg.mechanisms, nil):
		return nil, fmt.Errorf("%w: WithSASL needs a mechanism, and can be given only once", ErrBadArguments)
	}
	return cfg, nil
}

// openSASL may start background work, so nothing may fail between it and the supervisor's start.
func (cfg *config) openSASL() (err error) {
	if len(cfg.mechanisms) == 0 {
		return nil
	}
	hosts := make([]string, len(cfg.Servers))
	for i, server := range cfg.Servers {
		hosts[i], _, _ = net.SplitHostPort(server) // It has been parsed before.
	}
	if cfg.SASL, err = cfg.mechanisms[0].Open(hosts, cfg.Logger); err != nil {
		return fmt.Errorf("%w: WithSASL: %w", ErrBadArguments, err)
	}
	return nil
}

// WithSessionTimeout asks for a session timeout other than 30 s. The server
// clamps it, by default to between 2 and 20 ticks; see [Session.Timeout].
func WithSessionTimeout(d time.Duration) Option {
	return func(cfg *config) { cfg.Timeout = d }
}

// WithRetry replaces the default policy, which lasts until the context ends.
// A limit in the policy ends a call. Background work, such as reconnecting and
// cleaning up, takes only its delays, and so do the calls of [Client.Patient].
//
// The default delays grow from 50 ms to 2 s. They also pace the attempts to connect to one server,
// but those are never more than a second apart.
func WithRetry(policy retry.Policy) Option {
	return func(cfg *config) { cfg.Retry = policy }
}

// WithLogger replaces [slog.Default]; nil discards the log. Nothing is logged
// above the debug level while all is well. A logger that blocks does not hold the client up:
// up to 1,024 messages wait for it, and further ones are dropped.
func WithLogger(logger *slog.Logger) Option {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return func(cfg *config) { cfg.Logger = logger }
}

// WithTLS connects with TLS; nil stands for an empty configuration. Unless it
// sets ServerName, each server is verified by its name in the connect string.
//
// The subject of the client's certificate becomes an identity of the scheme "x509".
// GetClientCertificate may be called for several connections at once. If it fails, as it may while
// its files are being replaced, the client tries again. A connection outlives its certificate, so
// an expired one shows only at the next reconnect.
//
// RootCAs is fixed when the client is made. To replace an authority, first restart the clients with
// both the old and the new one, and then change the servers.
func WithTLS(tlsConfig *tls.Config) Option {
	if tlsConfig == nil {
		tlsConfig = &tls.Config{}
	}
	return func(cfg *config) { cfg.TLS = tlsConfig.Clone() }
}

// WithDigestAuth authenticates every connection. It can be given several times.
// ZooKeeper accepts any password; a wrong one shows later, as [ErrNoAuth].
func WithDigestAuth(user, password string) Option {
	return func(cfg *config) {
		cfg.Credentials = append(cfg.Credentials, session.Credential{User: user, Password: password})
	}
}

// WithSASL logs in on every connection, with [sasl.DigestMD5] or a mechanism from
// contrib/kerberos. If every server refuses the login, [Connect] and the calls of a client
// that has never connected fail with [ErrAuthFailed].
//
// A client has one mechanism, which can be combined with TLS and [WithDigestAuth]. A refused client
// from [New] goes on trying, and leaves one empty session on the servers, which expires by itself.
//
//   - If some servers refuse and the others are down, calls wait. When their context ends, the
//     error also matches ErrAuthFailed.
//   - The same holds if all servers refuse a client that has been connected. Each try keeps its
//     session alive, so others may wait twice the session timeout for its locks.
//   - A server that refuses once or twice is tried again, because ZooKeeper 3.8.0 now and then
//     refuses a good login.
//   - A login fails if the server accepts it without proving that it knows the secret too. Servers
//     without SASL answer so, and those with allowSaslFailedClients when the password is wrong.
func WithSASL(mechanism sasl.Mechanism) Option {
	return func(cfg *config) { cfg.mechanisms = append(cfg.mechanisms, mechanism) }
}

// WithACL sets the ACL of the nodes that the client creates, parents included.
// The default, as in Curator, gives everyone every permission.
//
// Recipes need every permission but [PermAdmin]. To name the owner of a certificate, use an [ACL]
// with the scheme "x509" and the certificate's subject as its ID.
func WithACL(acl ...ACL) Option {
	return func(cfg *config) { cfg.ACL = toWireACL(acl) }
}

// WithDialer opens connections with dial, which must heed its context and be safe for
// concurrent use. It is
// given the host names of the connect string, unresolved. TLS goes on top.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(cfg *config) { cfg.Dial = dial }
}

// WithMaxRequestSize tells the client the servers' jute.maxbuffer. A larger
// request fails with [ErrTooLarge], because a server would hang up on it.
//
// A server also accepts some writes that it cannot read back from its own log, which can take the
// ensemble down. So the client refuses two more kinds of write, at 1.5 times this limit:
//
//   - One whose logged transaction would be too large. There [CreatorACL] becomes an entry for each
//     of the client's identities, on each new node.
//   - One that makes the paths of the session's ephemeral nodes too long together, because the
//     server ends a session in one transaction that names them all.
//
// The client counts its digest users, its SASL name and the subject of its TLS certificate as
// identities. If a proxy presents a certificate for it, the client allows 200 bytes for that
// subject. With a longer one, name the identity in the ACL in place of CreatorACL.
//
// A reply of over 128 MiB fails with ErrTooLarge too.
func WithMaxRequestSize(bytes int) Option {
	return func(cfg *config) { cfg.MaxRequestSize = bytes }
}

// WithoutContainers makes recipes create persistent parents, which stay when
// empty. It is for servers without container nodes, and for sharing paths with
// clients that assume a parent stays.
func WithoutContainers() Option {
	return func(cfg *config) { cfg.NoContainers = true }
}
