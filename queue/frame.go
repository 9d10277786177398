package queue

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/client"
)

// DistributedQueue's framing: a header, each item with an opcode and a length,
// and an opcode at the end.
const (
	frameHeader = "\x00\x01\x00\x01"
	opcodeItem  = 1
	opcodeEnd   = 2
)

// encode copies the items, since their caller may leave before they are sent.
func (l layout) encode(items ...[]byte) []byte {
	if !l.framed {
		return bytes.Clone(items[0])
	}
	frame := []byte(frameHeader)
	for _, item := range items {
		frame = binary.BigEndian.AppendUint32(append(frame, opcodeItem), uint32(len(item)))
		frame = append(frame, item...)
	}
	return append(frame, opcodeEnd)
}

func (l layout) decode(data []byte) (items [][]byte, err error) {
	if !l.framed {
		return [][]byte{data}, nil
	}
	rest, ok := bytes.CutPrefix(data, []byte(frameHeader))
	if !ok {
		return nil, errors.New("it lacks DistributedQueue's header")
	}
	const itemHeader = 1 + 4
	for len(rest) >= itemHeader && rest[0] == opcodeItem {
		end := itemHeader + int64(binary.BigEndian.Uint32(rest[1:]))
		if end > int64(len(rest)) {
			break
		}
		items, rest = append(items, rest[itemHeader:end:end]), rest[end:]
	}
	if len(rest) != 1 || rest[0] != opcodeEnd {
		return nil, fmt.Errorf("its frame is broken at byte %d", len(data)-len(rest))
	}
	return items, nil
}

const (
	partsPerSplit  = 100
	partSuffixSize = len(".99")
)

// splitOps replaces a node that has several items, as from Curator's putMulti,
// with parts that keep its place in the order. Each item can then be
// acknowledged alone. The claim that comes and goes keeps Java consumers out.
func (l layout) splitOps(e *entry) []client.Op {
	c := e.content
	claim := l.claimPath(e.name)
	ops := []client.Op{
		client.CreateOp(claim, nil, client.WithMode(client.Ephemeral)),
		client.DeleteOp(claim, client.AnyVersion),
		client.DeleteOp(l.itemPath(e.name), c.stat.Version),
	}
	n := 0
	for part := range slices.Chunk(c.items, 1+len(c.items)/partsPerSplit) {
		ops = append(ops, client.CreateOp(l.itemPath(fmt.Sprintf("%s.%02d", e.name, n)), l.encode(part...)))
		n++
	}
	return ops
}
