package client

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
)

// A Client talks to one ensemble, through as many sessions as it takes.
type Client struct {
	operations
	*shared
	name    string
	patient *Client // has the same name
}

// shared is what all the views of a Client have in common.
type shared struct {
	supervisor *session.Supervisor
	log        spooledHandler
	reporter   *reporter // nil without a hook
	state      latest.Value[State]
	root       *Client // the one that New has returned
}

// New returns a client that connects in the background. The connect string is
// "host[:port],host[:port][/chroot]"; the default port is 2181, and an IPv6
// address with a port goes in brackets. The chroot is created when it is first
// needed.
//
// Spaces do not matter. The chroot goes once, after the last server. A string such as
// "zk1/app;zk2/app" is refused with [ErrInvalidConnectString], because the client would otherwise
// work in a tree that no other client shares.
func New(connect string, opts ...Option) (*Client, error) {
	cfg, err := newConfig(connect, opts)
	if err != nil {
		return nil, err
	}
	log := newSpooledHandler(cfg.Logger.Handler())
	cfg.Logger = slog.New(log)
	if err := cfg.openSASL(); err != nil {
		return nil, err
	}
	s := &shared{log: log, reporter: newReporter(cfg)}
	cfg.NewOwner = s.newSession
	cfg.HasHooks = s.reporter != nil
	cfg.OnState = s.setState
	cfg.OnRetry = func(ctx context.Context, delay time.Duration, err error) {
		s.root.Report(ctx, Event{Kind: Retrying, Duration: delay, Err: err})
	}
	cfg.OnRenewal = func(left, timeout time.Duration) {
		s.root.Report(context.Background(), Event{Kind: LeaseRenewed, Duration: left, SessionTimeout: timeout})
	}
	s.supervisor = session.NewSupervisor(&cfg.Config)
	s.root = s.newView("")
	s.supervisor.Start()
	return s.root, nil
}

// newView returns a view that heeds the retry policy's limits.
func (s *shared) newView(name string) *Client {
	caller := s.supervisor.Caller()
	patient := &Client{operations: operationsOf(caller.Patient()), shared: s, name: name}
	patient.patient = patient
	return &Client{operations: operationsOf(caller), shared: s, name: name, patient: patient}
}

// Connect is [New], and waits for a session. The context bounds only that wait.
// It fails at once if every server turns out not to be ZooKeeper, to fail
// TLS verification, or to refuse the login.
func Connect(ctx context.Context, connect string, opts ...Option) (*Client, error) {
	c, err := New(connect, opts...)
	if err != nil {
		return nil, err
	}
	if _, err := c.Session(ctx); err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("connect: %w", err)
	}
	return c, nil
}

// Patient returns a view of the client whose calls wait through any outage: they take
// the delays of the retry policy, and ignore its limits. In all else it is the same
// client.
func (c *Client) Patient() *Client { return c.patient }

// Named returns a view of the client for a recipe that metrics and traces should tell
// from others of its kind. The recipe's events have the name in [Event.Name].
//
//	orders := lock.NewKeyed(c.Named("orders"), "/locks/orders", id)
//
// Each name adds time series, so name a purpose, and never a key or a user. The name
// replaces any that c has, and does not reach ZooKeeper. In all else the view is the
// same client: it has the same session, re-enters the same holds, and is patient if c is.
//
// The empty name gives the client itself, or its patient view.
func (c *Client) Named(name string) *Client {
	view := c.root
	if name != "" {
		view = c.newView(name)
	}
	if c.caller.IsPatient() {
		return view.patient
	}
	return view
}

// Close ends every hold, then the session, and wakes every call with [ErrClosed].
//
// In between it waits for the functions that run under a hold, such as that of a lock's Do, so that
// the next holder does not start beside them. They get a twentieth of the session timeout to return.
// Close cannot know of work under a hold from Acquire, so stop that first.
//
// If no server answers within three seconds, the session's nodes stay until it expires. Close can
// be called again, and always returns nil.
func (c *Client) Close() error {
	c.supervisor.Close()
	c.reporter.flush()
	c.log.flush()
	return nil
}

// Done is closed when Close is called.
func (c *Client) Done() <-chan struct{} { return c.supervisor.Done() }

// Session waits for a connection and returns the session that it carries. The session
// of a patient view is patient too.
func (c *Client) Session(ctx context.Context) (s *Session, err error) {
	err = c.caller.Do(ctx, func(l *session.Link) error {
		s = sessionOf(l.Session)
		if c.caller.IsPatient() {
			s = s.Patient()
		}
		return nil
	})
	return s, err
}

// State returns the current state. It is for logs and health checks: whether a
// lock is held is for its hold to say.
func (c *Client) State() State { return c.state.Get() }

// Observe returns a channel that starts with the current state, and keeps only
// the newest for a slow reader. It closes when ctx ends, or after [Closed].
// To be sure of noticing an expiry, use [Session.Done].
func (c *Client) Observe(ctx context.Context) <-chan State { return c.state.Observe(ctx) }

// Report passes a recipe's event to the hooks, and does not wait for them. The
// event's Time defaults to now, and its Name to that of [Client.Named].
func (c *Client) Report(ctx context.Context, e Event) {
	if c.reporter != nil {
		e.Name = cmp.Or(e.Name, c.name)
		c.reporter.add(ctx, e)
	}
}

// Logger returns the client's logger, for recipes to share. It does not block for long,
// whatever its writer does.
func (c *Client) Logger() *slog.Logger { return c.caller.Config().Logger }

// ValidatePath returns an error that matches [ErrInvalidPath] and says what is
// wrong, unless ZooKeeper accepts path.
func ValidatePath(path string) error { return syntax.ValidatePath(path) }
