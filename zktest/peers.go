package zktest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// linkPeers returns the server.N lines of this server's zoo.cfg. Each peer's ports
// are links for this server alone, so both ends of every connection are known.
func (s *Server) linkPeers() ([]string, error) {
	e := s.ensemble
	if len(e.servers) == 1 {
		return nil, nil
	}
	var lines []string
	for _, peer := range e.servers {
		quorumPort, electionPort := peer.quorumPort.number, peer.electionPort.number
		if peer != s {
			l := peerLink{from: s, to: peer}
			quorum, err := e.peers.listen(l.serveQuorum)
			if err != nil {
				return nil, err
			}
			election, err := e.peers.listen(l.serveElection)
			if err != nil {
				return nil, err
			}
			quorumPort, electionPort = quorum.Port, election.Port
		}
		lines = append(lines, fmt.Sprintf("server.%d=%s:%d:%d", peer.id, loopback, quorumPort, electionPort))
	}
	return lines, nil
}

// A peerLink carries the connections that one server opens to another.
type peerLink struct{ from, to *Server }

func (l peerLink) forward() []*gate {
	return []*gate{&l.from.partition.outbound, &l.to.partition.inbound}
}

func (l peerLink) backward() []*gate { return peerLink{from: l.to, to: l.from}.forward() }

func (l peerLink) serveQuorum(ctx context.Context, caller *net.TCPConn) {
	// A follower often calls before the new leader listens. It would try again after
	// a refusal, but takes the hang-up that it gets here for a failed election.
	l.relay(ctx, caller, l.to.quorumPort, time.Second, nil)
}

// serveElection drops the address from the caller's greeting: the peer would call
// back on it, past the links. ZooKeeper accepts an id alone, and then uses its own zoo.cfg.
func (l peerLink) serveElection(ctx context.Context, caller *net.TCPConn) {
	var greeting struct {
		Version, ID int64
		AddrLength  int32
	}
	if binary.Read(caller, binary.BigEndian, &greeting) != nil {
		return
	}
	if _, err := io.CopyN(io.Discard, caller, int64(greeting.AddrLength)); err != nil {
		return
	}
	l.relay(ctx, caller, l.to.electionPort, 0, binary.BigEndian.AppendUint64(nil, uint64(greeting.ID)))
}

// relay joins the caller to a port, which has the given time to start listening.
func (l peerLink) relay(ctx context.Context, caller *net.TCPConn, to port, patience time.Duration, greeting []byte) {
	if !pass(ctx, l.forward()...) {
		return
	}
	callee, err := dial(ctx, to.addr())
	giveUp := time.Now().Add(patience)
	for err != nil && time.Now().Before(giveUp) && sleep(ctx, pollInterval) {
		callee, err = dial(ctx, to.addr())
	}
	if err != nil {
		pass(ctx, l.backward()...) // A refusal is traffic too.
		return
	}
	defer closeWith(ctx, callee)()
	_, _ = callee.Write(greeting) // If this fails, so does the next read.

	var wg sync.WaitGroup
	wg.Go(func() { copyThrough(ctx, callee, caller, l.forward()) })
	copyThrough(ctx, caller, callee, l.backward())
	wg.Wait()
}

// copyThrough passes on bytes, and in the end the close, whenever the gates are open.
func copyThrough(ctx context.Context, dst, src *net.TCPConn, gates []*gate) {
	buf := make([]byte, 32<<10)
	for {
		n, err := src.Read(buf)
		if !pass(ctx, gates...) {
			return
		}
		_, _ = dst.Write(buf[:n]) // The other direction tells src that dst is gone.
		if err != nil {
			_ = dst.CloseWrite()
			return
		}
	}
}
