package zktest

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"
)

const loopback = "127.0.0.1"

// A Direction selects traffic, as seen from a server.
type Direction int

// The directions that a fault can take.
const (
	Both     Direction = iota // all traffic
	Inbound                   // what is sent to the server
	Outbound                  // what the server sends
)

func (d Direction) String() string {
	switch d {
	case Both:
		return "both"
	case Inbound:
		return "inbound"
	case Outbound:
		return "outbound"
	}
	return fmt.Sprintf("Direction(%d)", int(d))
}

// A gate holds traffic back while it is shut. The zero value is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while open
}

func (g *gate) set(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case shut && g.opened == nil:
		g.opened = make(chan struct{})
	case !shut && g.opened != nil:
		close(g.opened)
		g.opened = nil
	}
}

// blocker returns a channel that closes when the gate opens, or nil if it is open.
func (g *gate) blocker() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

// pass waits until the gates are all open, and reports false if ctx ended first.
func pass(ctx context.Context, gates ...*gate) bool {
	for i := 0; i < len(gates); i++ {
		if opened := gates[i].blocker(); opened != nil {
			select {
			case <-opened:
				i = -1 // An earlier gate may have shut meanwhile.
			case <-ctx.Done():
				return false
			}
		}
	}
	return ctx.Err() == nil
}

// A partition silences a server's traffic in either direction.
type partition struct{ inbound, outbound gate }

func (p *partition) silence(dir Direction) {
	if dir < Both || dir > Outbound {
		panic("zktest: invalid " + dir.String())
	}
	p.inbound.set(dir != Outbound)
	p.outbound.set(dir != Inbound)
}

func (p *partition) heal() {
	p.inbound.set(false)
	p.outbound.set(false)
}

func (p *partition) whole() bool {
	return p.inbound.blocker() == nil && p.outbound.blocker() == nil
}

// A switchboard owns loopback listeners, their connections and the goroutines that serve them.
type switchboard struct {
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

func newSwitchboard() *switchboard {
	ctx, cancel := context.WithCancel(context.Background())
	return &switchboard{ctx: ctx, cancel: cancel}
}

// listen serves each connection to a new port, which it returns, and closes it afterwards.
func (b *switchboard) listen(serve func(context.Context, *net.TCPConn)) (*net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, err
	}
	b.wg.Go(func() {
		<-b.ctx.Done()
		_ = listener.Close()
	})
	b.wg.Go(func() {
		for b.ctx.Err() == nil {
			conn, err := listener.AcceptTCP()
			if err != nil {
				sleep(b.ctx, pollInterval) // It may be out of descriptors for a moment.
				continue
			}
			b.wg.Go(func() {
				defer closeWith(b.ctx, conn)()
				serve(b.ctx, conn)
			})
		}
	})
	return listener.Addr().(*net.TCPAddr), nil
}

func (b *switchboard) close() {
	b.cancel()
	b.wg.Wait()
}

// closeWith closes conn when ctx ends or the returned function is called.
func closeWith(ctx context.Context, conn net.Conn) (closeNow func()) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

func dial(ctx context.Context, addr string) (*net.TCPConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

const pollInterval = 20 * time.Millisecond

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
