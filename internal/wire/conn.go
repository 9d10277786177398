// Package wire runs one connection to one ZooKeeper server. It never
// reconnects: when the socket dies, so does the [Conn].
//
// It gives what the driver does not: requests that are pipelined in order, the
// zxid and exact outcome of each, a bound on what is in flight, watches that can be
// shared and removed, and proof of when the leader last heard of the session.
//
// A request passes through send.go, where it may wait for the window, and group.go, where it may
// join others. It is encoded by transaction.go, by reads.go or by the driver in codec.go, and goes
// through outbox.go to the socket. Its reply comes back through receive.go.
package wire

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// Config describes the connection to open.
type Config struct {
	*Settings
	Session    Session
	Ephemerals *Ephemerals // the same for each connection of the session

	// IdentitiesSize is no less than the size of an ACL with an entry for each
	// identity that the server knows this client by. See [ACLEntrySize].
	IdentitiesSize int

	Login Login // nil without SASL

	// OnHandshake learns of the session as granted, even if the login then fails.
	OnHandshake func(Session)

	// OnHeard learns that the leader has heard of the session at or after the
	// given time. It runs on the read loop.
	OnHeard func(time.Time)
}

// A Conn is one connection with a session on it. It is safe for concurrent use.
type Conn struct {
	config   Config   // with the session as granted
	features features // set before the connection is shared
	socket   net.Conn
	codec    *codec
	watches  watchTable
	watchdog watchdog
	done     chan struct{}
	unsent   chans.Bell     // wakes the write loop
	workers  sync.WaitGroup // the write loop, and a goroutine for each call in the driver

	// TakeOver sets one of these before the connection is shared.
	badgeCheck *Request
	badgeErr   error
	stampsStay atomic.Bool // the servers have refused to delete one

	recounting *semaphore.Weighted // guards recounted, and is held through a recount
	recounted  time.Time

	refused recent[writeKind] // the writes that travel alone for now
	present recent[string]    // the parents that a NewContainerParent need not make

	// sendMu is held from the decision to send a call until the driver has encoded it, so
	// that calls go out in order. It is taken before mu. The read loop never takes it.
	sendMu sync.Mutex

	// mu guards the fields below. It is never held during I/O, and only the session's
	// Ephemerals are locked under it.
	mu       sync.Mutex
	err      error                // why the connection has ended; once it is set, nothing more is sent
	blame    bool                 // a request in flight may be why
	waiting  [immediate]list.List // of flights that wait for the window, by priority
	paused   bool                 // ordinary flights wait for a renewal too
	singly   *time.Timer          // runs while one flight is sent at a time, and is nil otherwise
	window   window
	outbox   outbox
	pending  []*Call // unanswered, in the order in which they were put in the outbox
	lastZxid int64
	proof    proof

	readLatency, writeLatency time.Duration // of the last call of each kind that was answered

	leftWrite bool // it has ended with a write unanswered
}

// Open makes the handshake and logs in on socket, which it owns from then on. The
// context bounds those two alone.
func Open(ctx context.Context, socket net.Conn, config Config) (*Conn, error) {
	started := time.Now() // The lease counts from the handshake, since the leader does not hear of the login.
	granted, err := handshake(ctx, socket, config.Session)
	if err == nil && config.OnHandshake != nil {
		config.OnHandshake(granted)
	}
	if err == nil && config.Login != nil {
		err = config.Login.run(ctx, socket)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	config.Session = granted
	c := &Conn{
		config:     config,
		socket:     socket,
		done:       make(chan struct{}),
		unsent:     chans.NewBell(),
		recounting: semaphore.NewWeighted(1),
		lastZxid:   granted.LastZxid,
		window:     newWindow(granted.Timeout, granted.ReplySizes),
		proof:      proof{timeout: granted.Timeout, aged: started},
	}
	c.refused.life = refusalMemory
	c.present.life = parentMemory
	c.watches.conn = c
	c.watchdog.start(c)
	if err := startCodec(c); err != nil {
		c.Abort(err)
		return nil, err
	}
	c.workers.Go(c.writeLoop)
	return c, nil
}

// Session returns what is needed to resume the session elsewhere.
func (c *Conn) Session() Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	session := c.config.Session
	session.LastZxid, session.ReplySizes = c.lastZxid, c.window.replySizes
	return session
}

// LastContact returns when the server last sent anything.
func (c *Conn) LastContact() time.Time {
	return c.watchdog.started.Add(time.Duration(c.watchdog.lastRead.Load()))
}

// Done is closed once the connection has ended and all its watches have fired.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err says why the connection ended. It matches ErrConnectionLost.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// LeftWrite reports whether a connection that has been closed left a write unanswered.
func (c *Conn) LeftWrite() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leftWrite
}

// Authenticate sends digest credentials, in the form "user:password".
func (c *Conn) Authenticate(credentials string) *Call {
	return c.Send(Request{Op: auth, Data: []byte(credentials)})
}

// CloseSession asks the server to end the session, and waits for the answer.
func (c *Conn) CloseSession(ctx context.Context) error {
	closing := c.sendOwn(immediate, opcodeCloseSession, func(*Call, *decoder) { c.Abort(errSessionClosed) })
	_, err := closing.Wait(ctx)
	return err
}

// Abort ends the connection and leaves the session alive. It does not wait.
func (c *Conn) Abort(cause error) { c.abort(cause, false) }

func (c *Conn) abort(cause error, blame bool) {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err = fmt.Errorf("%w: %w", ErrConnectionLost, errs.Untimed(cause))
		c.blame = blame
		c.watchdog.timer.Stop()
		if c.singly != nil {
			c.singly.Stop()
		}
	}
	c.mu.Unlock()
	if first {
		_ = c.socket.Close()
	}
}

var (
	errClosed        = errors.New("closed by this client")
	errSessionClosed = errors.New("this client has closed the session")
)

// Close aborts the connection and waits for its goroutines. The owner of a
// Conn calls it, however the connection ended. A second call does nothing.
func (c *Conn) Close() {
	c.sendMu.Lock() // Whoever takes the lock next finds c.err, and leaves the driver alone.
	c.Abort(errClosed)
	c.sendMu.Unlock()
	c.workers.Wait()
	c.codec.stop()
}
