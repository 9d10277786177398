package wire

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
)

// Stat converts to client.Stat, which documents it.
type Stat struct {
	Czxid, Mzxid, Pzxid               int64
	Created, Modified                 time.Time
	Version, ChildVersion, ACLVersion int32
	EphemeralOwner                    int64
	DataLength, NumChildren           int
}

func toStat(s *zk.Stat) Stat {
	if s == nil || *s == (zk.Stat{}) {
		return Stat{}
	}
	return Stat{
		Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid,
		Created: time.UnixMilli(s.Ctime), Modified: time.UnixMilli(s.Mtime),
		Version: s.Version, ChildVersion: s.Cversion, ACLVersion: s.Aversion,
		EphemeralOwner: s.EphemeralOwner, DataLength: int(s.DataLength), NumChildren: int(s.NumChildren),
	}
}

// ACL is the driver's, for packages that do not import it.
type ACL = zk.ACL

// AnyVersion makes a write or a check unconditional.
const AnyVersion int32 = -1

// An Op is a kind of request.
type Op uint8

// The requests that a Conn can send. Check stands only inside a Multi.
const (
	Create Op = iota + 1
	Delete
	Set
	SetACL
	Multi
	Check
	Exists
	Get
	GetACL
	Children
	Sync
	auth
)

// A Request holds the arguments of any Op. Its path is valid, and is the user's:
// the connection adds the chroot, and takes it off the reply again.
type Request struct {
	Op      Op
	Path    string
	Data    []byte
	Version int32
	Mode    Mode
	TTL     time.Duration
	ACL     []ACL     // for a Create, nil stands for the client's
	Parents Parents   // for [Conn.Create]
	Watch   bool      // for Exists, Get and Children
	OnFire  func()    // is called as the watch fires, like the function of [Conn.WatchTree]
	Ops     []Request // the steps of a Multi, or the parents that a Create makes too
	With    []Request // for [Conn.Create]: steps that commit with the node, or not at all

	Priority Priority
	Awaited  bool // once it has been sent, Wait waits for its outcome whatever becomes of the context

	// Shared lets the request travel in a group; see group.go. It is for a write of the session's own
	// nodes, a Get with no watch, or a Children with no watch whose stat is not needed. A shared
	// write may be sent a second time, so it keeps its order only for a caller that waits for it.
	Shared bool

	absolute bool // Path is the server's, so it can name the chroot's own parents
	group    bool // it is a Multi that carries the writes of a group
}

// EmptyWrite returns the cheapest request that a quorum must commit: a check that path exists.
func EmptyWrite(path string) Request {
	return Request{Op: Multi, Ops: []Request{{Op: Check, Path: path, Version: AnyVersion}}}
}

// A Mode is a kind of node.
type Mode int32

// The values are ZooKeeper's.
const (
	Persistent Mode = iota
	Ephemeral
	PersistentSequential
	EphemeralSequential
	Container
	PersistentWithTTL
	PersistentSequentialWithTTL
)

// Sequential reports whether the server appends a number to the node's name.
func (m Mode) Sequential() bool {
	return m == PersistentSequential || m == EphemeralSequential || m == PersistentSequentialWithTTL
}

// A Reply holds the results of any Op.
type Reply struct {
	Zxid     int64 // for a Create, the node's czxid
	Path     string
	Data     []byte
	Stat     Stat
	Children []string
	ACL      []ACL
	Watch    *Watch  // also set beside the ErrNoNode of an Exists
	Results  []Reply // for Multi
}

// steps yields the Ops, and then the request itself unless it is a Multi.
func (r *Request) steps(yield func(*Request) bool) {
	for i := range r.Ops {
		if !yield(&r.Ops[i]) {
			return
		}
	}
	if r.Op != Multi {
		yield(r)
	}
}

// stepValues is steps for a transaction that is to have copies of them.
func (r *Request) stepValues(yield func(Request) bool) {
	for step := range r.steps {
		alone := *step
		alone.Ops = nil
		if !yield(alone) {
			return
		}
	}
}

func (r *Request) readKind() readKind {
	switch r.Op {
	case Get:
		return dataRead
	case Children:
		return listRead
	default:
		return notARead
	}
}

func (r *Request) createsEphemeral() bool {
	return r.Op == Create && (r.Mode == Ephemeral || r.Mode == EphemeralSequential)
}

// isTransaction reports whether the request travels as a transaction. A SetACL cannot, so
// nothing keeps it from landing late, and the client never repeats one.
func (r *Request) isTransaction() bool {
	return r.Op == Create || r.Op == Delete || r.Op == Set || r.Op == Multi
}

// needsQuorum reports whether the request is committed by a quorum.
func (r *Request) needsQuorum() bool { return r.isTransaction() || r.Op == SetACL }

// writes reports whether the request can change anything.
func (r *Request) writes() bool {
	if r.Op == Multi {
		return slices.ContainsFunc(r.Ops, func(op Request) bool { return op.Op != Check })
	}
	return r.needsQuorum()
}

// invoke has the driver encode r and decode the answer into reply. It uses
// none of the driver's watch calls: see Conn.enqueue.
func (r *Request) invoke(driver *zk.Conn, reply *Reply) (err error) {
	var stat *zk.Stat
	switch r.Op {
	case SetACL:
		stat, err = driver.SetACL(r.Path, r.ACL, r.Version)
	case Exists:
		_, stat, err = driver.Exists(r.Path)
	case Get:
		reply.Data, stat, err = driver.Get(r.Path)
	case GetACL:
		reply.ACL, stat, err = driver.GetACL(r.Path)
	case Children:
		reply.Children, stat, err = driver.Children(r.Path)
	case Sync:
		_, err = driver.Sync(r.Path)
	case auth:
		err = driver.AddAuth("digest", r.Data)
	default:
		err = fmt.Errorf("operation %d cannot stand alone", r.Op)
	}
	reply.Stat = toStat(stat)
	return err
}
