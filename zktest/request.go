package zktest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/zktest/internal/jute"
)

// An Op is a kind of request. Its value is ZooKeeper's opcode.
type Op int32

// The kinds of request. The variants that also return a Stat count as OpCreate and OpChildren.
const (
	OpCreate          Op = 1
	OpDelete          Op = 2
	OpExists          Op = 3
	OpGet             Op = 4
	OpSet             Op = 5
	OpGetACL          Op = 6
	OpSetACL          Op = 7
	OpChildren        Op = 8
	OpSync            Op = 9
	OpCheck           Op = 13 // a multi of checks alone, as when a client renews its lease
	OpMulti           Op = 14 // any other multi
	OpRemoveWatches   Op = 18
	OpCreateContainer Op = 19
	OpCreateTTL       Op = 21
	OpMultiRead       Op = 22 // many gets, or many listings
	OpAuth            Op = 100
	OpSetWatches      Op = 101 // with which a client checks that it has missed no event
	OpAddWatch        Op = 106 // a persistent watch; each connection starts by trying one out
	OpWhoAmI          Op = 107
	OpClose           Op = -11

	opPing         Op = 11
	opChildrenStat Op = 12
	opCreateStat   Op = 15
)

var opNames = map[Op]string{
	OpCreate: "create", OpDelete: "delete", OpExists: "exists", OpGet: "get", OpSet: "set",
	OpGetACL: "getACL", OpSetACL: "setACL", OpChildren: "children", OpSync: "sync",
	OpCheck: "check", OpMulti: "multi", OpRemoveWatches: "removeWatches",
	OpCreateContainer: "createContainer", OpCreateTTL: "createTTL", OpAuth: "auth",
	OpMultiRead: "multiRead", OpSetWatches: "setWatches", OpAddWatch: "addWatch", OpWhoAmI: "whoAmI", OpClose: "close",
}

func (op Op) String() string {
	if name, ok := opNames[op]; ok {
		return name
	}
	return fmt.Sprintf("Op(%d)", int32(op))
}

// A Request is what a [Proxy] saw a client ask. A create that also makes its missing parents is one request.
// So are the creates, or the deletes, that the recipes of a busy client send together. Such a request has
// the Op and the Path of its last node. The Gets of a busy client can likewise show as one OpMultiRead.
type Request struct {
	Op    Op
	Path  string // as the server sees it, with the chroot; for a multi or a multi-read, that of its first operation
	Watch bool
	Reads int // how many gets or listings a multi-read has
	Nodes int // how many nodes a create or a delete names, if that is more than one
}

// A Match picks requests. The proxy may call it from several goroutines at once.
type Match func(Request) bool

// Is matches requests of the given kinds.
func Is(ops ...Op) Match {
	ops = slices.Clone(ops)
	return func(r Request) bool { return slices.Contains(ops, r.Op) }
}

// AnyWrite matches the requests that ask to change a znode, which OpCheck and OpClose do not.
func AnyWrite(r Request) bool {
	switch r.Op {
	case OpCreate, OpCreateContainer, OpCreateTTL, OpDelete, OpSet, OpSetACL, OpMulti:
		return true
	default:
		return false
	}
}

func parseRequest(f jute.Frame) (xid int32, r Request) {
	d := f.Decoder()
	xid, r.Op = d.Int32(), Op(d.Int32())
	switch r.Op {
	case opCreateStat:
		r.Op = OpCreate
	case opChildrenStat:
		r.Op = OpChildren
	}
	switch r.Op {
	case OpExists, OpGet, OpChildren:
		r.Path, r.Watch = d.Text(), d.Bool()
	case OpCreate, OpCreateContainer, OpCreateTTL, OpDelete, OpSet, OpGetACL, OpSetACL, OpSync, OpRemoveWatches, OpAddWatch:
		r.Path = d.Text()
	case OpMulti:
		r = parseMulti(d)
	case OpMultiRead:
		r = parseMultiRead(d)
	}
	return xid, r
}

// parseMulti passes over the check of a Docent client's badge. A client puts that check
// first in any write but a transaction of its user's, which then counts as its last step.
func parseMulti(d *jute.Decoder) Request {
	steps := parseSteps(d)
	badge := slices.IndexFunc(steps, func(step Request) bool { return step.Op == OpCheck && step.isAboutBadge() })
	switch {
	case len(steps) == 0:
		return Request{Op: OpMulti}
	case badge == 0 && len(steps) > 2:
		last := steps[len(steps)-1]
		last.Nodes = len(steps) - 1
		return last
	case badge == 0:
		return steps[len(steps)-1]
	case slices.ContainsFunc(steps, AnyWrite):
		return Request{Op: OpMulti, Path: steps[0].Path}
	default:
		return Request{Op: OpCheck, Path: steps[0].Path}
	}
}

func parseSteps(d *jute.Decoder) (steps []Request) {
	for {
		op, done, _ := Op(d.Int32()), d.Bool(), d.Int32()
		if done || d.Short() {
			return steps
		}
		if op == opCreateStat {
			op = OpCreate
		}
		steps = append(steps, Request{Op: op, Path: d.Text()})
		if op != OpDelete && op != OpCheck {
			d.Bytes() // the data
		}
		if op == OpCreate || op == OpCreateContainer || op == OpCreateTTL {
			jute.List(d, func() []any { return []any{d.Int32(), d.Bytes(), d.Bytes()} }) // the ACL
		}
		d.Int32() // the version or the mode
		if op == OpCreateTTL {
			d.Int64()
		}
	}
}

// isAboutBadge is true of the requests with which a Docent client makes and raises the node
// that its writes check. To a proxy they are a part of the handshake.
func (r Request) isAboutBadge() bool { return strings.HasPrefix(r.Path, wire.BadgePrefix) }

func parseMultiRead(d *jute.Decoder) Request {
	for r := (Request{Op: OpMultiRead}); ; r.Reads++ {
		_, done, _ := d.Int32(), d.Bool(), d.Int32()
		if done || d.Short() {
			return r
		}
		path, _ := d.Bytes(), d.Bool()
		if r.Reads == 0 {
			r.Path = string(path)
		}
	}
}
