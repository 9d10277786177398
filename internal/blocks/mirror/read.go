package mirror

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/wire"
)

// A nodeRead is one request for one node.
type nodeRead struct {
	node       *trackedNode
	kind       reads
	batchReads reads // all that the same batch reads of the node
}

// A childCount is what a node's stat has said of its children.
type childCount struct {
	node    *trackedNode
	present int64 // how many it has now
	created int64 // how many it has ever had
	listed  bool  // the same batch lists them
}

// readWanted reads until no node is in need of it. A read can make others wanted, as a listing does
// for new children. After an error, the rest are still wanted.
func (t *nodeTree) readWanted(ctx context.Context, conn *wire.Conn) error {
	for len(t.wanting) > 0 {
		if err := t.readBatch(ctx, conn, t.takeWanted()); err != nil {
			return err
		}
	}
	return nil
}

func (t *nodeTree) readBatch(ctx context.Context, conn *wire.Conn, batch []nodeRead) error {
	var counts []childCount
	answered := 0
	request := func(i int) wire.Request { return t.request(batch[i]) }
	err := conn.ReadAll(ctx, len(batch), request, func(i int, reply wire.Reply, err error) {
		answered++
		r := batch[i]
		if err == nil && t.countsChildren(r) {
			counts = append(counts, childCount{
				node:    r.node,
				present: int64(reply.Stat.NumChildren),
				created: sequence.Next(reply.Stat.ChildVersion, reply.Stat.NumChildren),
				listed:  r.batchReads&readNames != 0,
			})
		}
		t.apply(r, reply, err)
	})
	// The counts are compared last, as the same batch may have brought the children up to date.
	for _, c := range counts {
		if c.node.readable() && t.needsListing(c) && !c.listed {
			t.want(c.node, readNames)
		}
	}
	for _, r := range batch[answered:] {
		t.want(r.node, r.kind|r.batchReads&compareChildren)
	}
	return err
}

// countsChildren reports whether the stat that r brings must be compared with the known children. That
// is so unless a tree watch is sure to have told of them all.
func (t *nodeTree) countsChildren(r nodeRead) bool {
	if r.kind == readNames || !t.lists(r.node) {
		return false
	}
	return r.batchReads&compareChildren != 0 || t.oneShot || !r.node.readable()
}

// takeWanted groups the reads by kind, so that neighbours can share a request.
func (t *nodeTree) takeWanted() (batch []nodeRead) {
	for _, kind := range []reads{readData, readStat, readNames} {
		for _, n := range t.wanting {
			if n.wanted&kind != 0 && !n.dropped {
				batch = append(batch, nodeRead{n, kind, n.wanted})
			}
		}
	}
	for _, n := range t.wanting {
		n.wanted = 0
	}
	t.wanting = nil
	return batch
}

// needsListing reports whether the node may have children that the copy does not know of, or the other
// way round. It can be misled by events that have not been taken in yet, which only costs a listing.
func (t *nodeTree) needsListing(c childCount) bool {
	n := c.node
	if t.oneShot {
		return n.listWatch == nil || n.listWatch.Fired().Err() != nil
	}
	before := n.untoldCreations
	n.untoldCreations = c.created - n.toldCreations
	return n.untoldCreations != before || c.present != int64(len(n.children))
}

func (t *nodeTree) request(r nodeRead) wire.Request {
	req := wire.Request{Op: wire.Get, Path: r.node.path}
	again := readData // This is what to read when the watch fires.
	switch r.kind {
	case readStat:
		req.Op = wire.Exists
	case readNames:
		req.Op, again = wire.Children, readNames
	}
	if t.oneShot {
		req.Watch = true
		req.OnFire = func() { t.onFire(r.node.path, again) }
	}
	return req
}

// apply takes in the outcome of a read. Outcomes come in the order in which the server has
// read them, and every later change brings a notice, so the last word on a node is right.
func (t *nodeTree) apply(r nodeRead, reply wire.Reply, err error) {
	n := r.node
	stat := client.Stat(reply.Stat)
	missing := errors.Is(err, client.ErrNoNode)
	// Whether a node exists and can be read is settled by the read of its data, and never by a listing.
	if n.dropped || r.kind == readNames && (missing || !n.readable()) {
		reply.Watch.Stop()
		return
	}
	watch := &n.dataWatch
	if r.kind == readNames {
		watch = &n.listWatch
	}
	(*watch).Stop()
	*watch = reply.Watch

	switch {
	case missing:
		t.setMissing(n)
		if t.oneShot && r.kind == readData && n.parent == nil { // Only a read of its stat can watch for a root's creation.
			t.want(n, readStat)
		}
	case err != nil:
		op := "get"
		if r.kind == readNames {
			op = "list"
		}
		t.setEntry(n, &client.Entry{Path: n.path, Err: &client.Error{Op: op, Path: n.path, Err: err}})
	case r.kind == readNames:
		t.setChildren(n, reply.Children)
	case r.kind == readData:
		t.setEntry(n, &client.Entry{Path: n.path, Data: reply.Data, Stat: stat})
	case !n.readable() || !sameData(n.entry.Stat, stat):
		t.want(n, readData)
	}
}
