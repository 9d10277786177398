package client

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/retry"
)

// A Client talks to one ensemble, through as many sessions as it takes.
type Client struct {
	operations

	config   *config
	root     chroot
	reporter *reporter // nil without a hook

	life    context.Context // ends with ErrClosed
	close   context.CancelCauseFunc
	workers sync.WaitGroup

	link  atomic.Pointer[link]
	state latest.Value[State]
}

// New returns a client that connects in the background. The connect string is
// "host[:port],host[:port][/chroot]"; the default port is 2181, and an IPv6
// address with a port goes in brackets. The chroot is created when it is first
// needed.
func New(connect string, opts ...Option) (*Client, error) {
	servers, root, err := syntax.ParseConnectString(connect)
	if err != nil {
		return nil, err
	}
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	c := &Client{config: cfg, root: chroot(root), reporter: newReporter(cfg)}
	c.operations = operations{client: c}
	c.life, c.close = context.WithCancelCause(context.Background())
	c.link.Store(&link{
		err:      fmt.Errorf("%w: no answer yet from %v", ErrConnectionLost, servers),
		untried:  true,
		replaced: make(chan struct{}),
	})
	c.workers.Go(newSupervisor(c, servers).run)
	return c, nil
}

// Connect is [New], and waits for a session. The context bounds only that wait.
// It fails at once if every server turns out not to be ZooKeeper, or to fail
// TLS verification.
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

// Close ends every hold, then the session, and wakes every call with
// [ErrClosed]. If no server answers within three seconds, the session's nodes stay
// until it expires. Close can be called again, and always returns nil.
func (c *Client) Close() error {
	c.close(ErrClosed)
	c.workers.Wait()
	c.reporter.flush()
	return nil
}

// Done is closed when Close is called.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Session waits for a connection and returns the session that it carries.
func (c *Client) Session(ctx context.Context) (session *Session, err error) {
	err = c.retry(ctx, func(l *link) error {
		session = l.session
		return nil
	})
	return session, err
}

// Logger returns the client's logger, for recipes to share.
func (c *Client) Logger() *slog.Logger { return c.config.logger }

// RetryPolicy returns the client's policy, for recipes to share.
func (c *Client) RetryPolicy() retry.Policy { return c.config.retry }

// MaxRequestSize returns the limit of [WithMaxRequestSize], for recipes to plan by.
func (c *Client) MaxRequestSize() int { return c.config.maxRequestSize }
