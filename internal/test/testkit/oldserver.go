package testkit

import (
	"context"
	"encoding/binary"
	"net"

	"github.com/zkdocent/docent/client"
)

// OldServer makes any server answer a client as ZooKeeper 3.5 does. It turns each request that
// came later into one that no version knows, which the server refuses before it hangs up.
var OldServer = client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &oldConn{Conn: conn}, nil
})

type oldConn struct {
	net.Conn
	greeted bool
	unsent  []byte // the start of a frame
}

func (c *oldConn) Write(p []byte) (int, error) {
	const lengthSize, opcodeOffset, multiRead, getEphemerals, unknown = 4, 8, 22, 103, 999
	c.unsent = append(c.unsent, p...)
	for len(c.unsent) >= lengthSize {
		end := lengthSize + int(binary.BigEndian.Uint32(c.unsent))
		if end > len(c.unsent) {
			break
		}
		frame := c.unsent[:end]
		if opcode := int32(binary.BigEndian.Uint32(frame[opcodeOffset:])); c.greeted && (opcode == multiRead || opcode >= getEphemerals) {
			binary.BigEndian.PutUint32(frame[opcodeOffset:], unknown)
		}
		c.greeted = true
		if _, err := c.Conn.Write(frame); err != nil {
			return 0, err
		}
		c.unsent = c.unsent[end:]
	}
	return len(p), nil
}
