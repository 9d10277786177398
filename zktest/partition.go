package zktest

import (
	"context"
	"fmt"
	"sync"
)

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
