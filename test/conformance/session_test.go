package conformance

import (
	"fmt"
	"io"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest/internal/jute"
)

const (
	opCreate, opDelete, opExists, opGetData, opSetData, opGetACL, opSetACL, opGetChildren, opSync int32 = 1, 2, 3, 4, 5, 6, 7, 8, 9

	opGetChildren2, opCheck, opMulti, opCreate2, opRemoveWatches, opCreateContainer, opCreateTTL, opMultiRead int32 = 12, 13, 14, 15, 18, 19, 21, 22

	opAuth, opSetWatches, opGetEphemerals, opAddWatch, opWhoAmI, opClose, opError int32 = 100, 101, 103, 106, 107, -11, -1

	opReconfig, opCheckWatches, opDeleteContainer, opGetAllChildrenNumber int32 = 16, 17, 20, 104
)

// A side is one of the two servers, during one case. It describes what the server says in terms
// that the other can match: zxids count from the start of the case, sessions from one, and there
// are no times.
type side struct {
	t        require.TestingT
	dial     func() (io.ReadWriteCloser, error)
	zxid     int64   // at the start
	ids      []int64 // of every session so far
	sessions [3]io.ReadWriteCloser
}

func (s *side) read(session int) *jute.Decoder {
	frame, err := jute.Read(s.sessions[session], 1<<20)
	require.NoError(s.t, err)
	return frame.Decoder()
}

func (s *side) write(session int, fields ...any) {
	_, err := s.sessions[session].Write(jute.New(fields...))
	require.NoError(s.t, err)
}

func (s *side) open(session int) {
	const timeout = int32(600_000)
	conn, err := s.dial()
	require.NoError(s.t, err)
	s.sessions[session] = conn
	s.write(session, int32(0), int64(0), timeout, int64(0), make([]byte, 16))
	d := s.read(session)
	_, granted, id := d.Int32(), d.Int32(), d.Int64()
	require.Equal(s.t, timeout, granted)
	s.ids = append(s.ids, id)
}

// call returns the events that come before the reply, and the reply.
func (s *side) call(session int, op int32, fields ...any) (events []string, zxid int64, reply string) {
	const xid, eventXid = int32(1), -1
	s.write(session, xid, op, fields)
	for {
		d := s.read(session)
		answered, zxid, code := d.Int32(), d.Int64(), d.Int32()
		switch {
		case answered == eventXid:
			events = append(events, fmt.Sprint(d.Int32(), d.Int32(), d.Text()))
		case code != 0:
			return events, zxid, fmt.Sprint("error ", code)
		default:
			reply := fmt.Sprint(s.describe(op, d)...)
			require.False(s.t, d.Short(), reply)
			return events, zxid, reply
		}
	}
}

func (s *side) describe(op int32, d *jute.Decoder) []any {
	names := func() []string { return slices.Sorted(slices.Values(jute.List(d, d.Text))) }
	switch op {
	case opCreate, opSync:
		return []any{d.Text()}
	case opCreate2, opCreateContainer, opCreateTTL:
		return []any{d.Text(), s.stat(d)}
	case opExists, opSetData, opSetACL:
		return []any{s.stat(d)}
	case opGetData:
		return []any{fmt.Sprintf("%#v", d.Bytes()), s.stat(d)}
	case opGetChildren, opGetEphemerals:
		return []any{names()}
	case opGetChildren2:
		return []any{names(), s.stat(d)}
	case opGetACL: // in no order, where the server has expanded "auth"
		return []any{slices.Sorted(slices.Values(jute.List(d, func() string { return fmt.Sprint(d.Int32(), d.Text(), d.Text()) }))), s.stat(d)}
	case opWhoAmI:
		return []any{slices.Sorted(slices.Values(jute.List(d, func() string { return d.Text() + ":" + d.Text() })))}
	case opError, opAddWatch, opGetAllChildrenNumber:
		return []any{d.Int32()}
	case opMulti, opMultiRead:
		var parts []any
		for !d.Short() {
			op, done, code := d.Int32(), d.Bool(), d.Int32()
			if done {
				break
			}
			parts = append(parts, []any{op, code, s.describe(op, d)})
		}
		return parts
	}
	return nil
}

func (s *side) stat(d *jute.Decoder) string {
	czxid, mzxid, _, _ := d.Int64(), d.Int64(), d.Int64(), d.Int64()
	return fmt.Sprintf("{czxid %d mzxid %d version %d cversion %d aversion %d owner %d size %d children %d pzxid %d}",
		czxid-s.zxid, mzxid-s.zxid, d.Int32(), d.Int32(), d.Int32(), 1+slices.Index(s.ids, d.Int64()), d.Int32(), d.Int32(), d.Int64()-s.zxid)
}
