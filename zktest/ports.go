package zktest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Servers listen below the ports that the system hands out, so that no outgoing
// connection takes a port while its server is down or, for a quorum port, not the leader.
const firstPort, lastPort = 10000, 32000

// A port is a TCP port set aside for a server. The UDP port of the same number is
// held as its lock: other test binaries respect it, and it goes when this one ends.
type port struct {
	number int
	lock   io.Closer
}

func (p port) addr() string { return net.JoinHostPort(loopback, strconv.Itoa(p.number)) }

func reservePort() (p port, err error) {
	for range 100 {
		p = port{number: firstPort + rand.IntN(lastPort-firstPort)}
		if p.lock, err = net.ListenPacket("udp", p.addr()); err != nil {
			continue
		}
		var trial net.Listener
		if trial, err = net.Listen("tcp", p.addr()); err == nil {
			return p, trial.Close()
		}
		_ = p.lock.Close()
	}
	return port{}, fmt.Errorf("find a free port: %w", err)
}
