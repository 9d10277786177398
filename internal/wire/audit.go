package wire

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A server sends no event about a node that the client may not read at that
// moment, and drops the watch all the same. So the client audits its watches: it
// sets them again with setWatches, saying at which zxid it saw their nodes. The
// server answers with an event for each that has changed since, whatever its ACL.
const (
	// AuditInterval is the time from one audit to the next.
	AuditInterval = 20 * time.Second

	// auditSize is how many bytes of paths go in one request.
	auditSize = 64 << 10
)

// A sighting is the state of a node in which a watch was set on it.
type sighting struct {
	missing bool

	// The node was in that state at each zxid from changed to unchanged. An audit
	// must name one of these: an earlier one would fire the watch for no reason,
	// and a later one could pass over a change.
	changed, unchanged int64
}

// audit sets every active watch again. Those that can name the same zxid share a
// request, and after their first audit they all can.
func (t *watchTable) audit() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.auditNext(slices.SortedFunc(maps.Values(t.active), func(a, b *serverWatch) int {
		return cmp.Or(cmp.Compare(a.unchanged, b.unchanged), cmp.Compare(a.changed, b.changed))
	}))
}

// auditNext sends auditSize bytes of an audit, and goes on when those have been answered.
// It needs t.mu, so that no removal of these watches is sent ahead of them.
func (t *watchTable) auditNext(rest []*serverWatch) {
	var requests [][]*serverWatch
	room := min(auditSize, t.conn.config.MaxRequestSize/2)
	for ; len(rest) > 0; rest = rest[1:] {
		w, last := rest[0], len(requests)-1
		if t.active[w.key] != w { // The watch has fired or been stopped meanwhile.
			continue
		}
		if t.treeFor(w.key) != nil { // Setting it would displace the tree watch, so its subscribers look for themselves.
			t.fire(w.key, nil)
			continue
		}
		room -= lengthSize + len(w.key.path)
		if room < 0 && last >= 0 {
			break
		}
		if last >= 0 && w.changed <= requests[last][0].unchanged {
			requests[last] = append(requests[last], w)
		} else {
			requests = append(requests, []*serverWatch{w})
		}
	}
	for i, watches := range requests {
		t.setAgain(watches, func() {
			if i == len(requests)-1 {
				t.auditNext(rest)
			}
		})
	}
	switch {
	case len(requests) > 0:
	case len(t.active) > 0:
		t.auditor.Reset(AuditInterval)
	default:
		t.auditor = nil
	}
}

// setAgain calls then, under t.mu, when the request has been answered.
func (t *watchTable) setAgain(watches []*serverWatch, then func()) {
	var data, missing, children []string
	for _, w := range watches {
		switch {
		case w.key.children:
			children = append(children, w.key.path)
		case w.missing:
			missing = append(missing, w.key.path)
		default:
			data = append(data, w.key.path)
		}
	}
	t.conn.sendOwn(Ordinary, opcodeSetWatches, func(call *Call, _ *decoder) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if call.err == nil { // The events have come first, so whatever has not fired is unchanged.
			for _, w := range watches {
				w.unchanged = call.reply.Zxid
			}
		}
		then()
	}, watches[0].unchanged, data, missing, children)
}
