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
	auditInterval = 20 * time.Second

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
	if len(t.active) == 0 {
		t.auditor = nil
		return
	}
	t.auditor.Reset(auditInterval)

	keys := slices.SortedFunc(maps.Keys(t.active), func(a, b watchKey) int {
		x, y := t.active[a], t.active[b]
		return cmp.Or(cmp.Compare(x.unchanged, y.unchanged), cmp.Compare(x.changed, y.changed))
	})
	for len(keys) > 0 {
		zxid, room := t.active[keys[0]].unchanged, min(auditSize, t.conn.config.MaxRequestSize/2)-len(keys[0].path)
		n := 1
		for ; n < len(keys) && t.active[keys[n]].changed <= zxid; n++ {
			if room -= lengthSize + len(keys[n].path); room < 0 {
				break
			}
		}
		t.setAgain(keys[:n], zxid)
		keys = keys[n:]
	}
}

// setAgain needs t.mu, so that no removal of these watches is sent ahead of it.
func (t *watchTable) setAgain(keys []watchKey, zxid int64) {
	var data, missing, children []string
	audited := make([]*serverWatch, len(keys))
	for i, key := range keys {
		switch audited[i] = t.active[key]; {
		case key.children:
			children = append(children, key.path)
		case audited[i].missing:
			missing = append(missing, key.path)
		default:
			data = append(data, key.path)
		}
	}
	t.conn.sendOwn(opcodeSetWatches, func(call *Call, _ []byte) {
		if call.err != nil {
			return
		}
		// The events have come first, so whatever has not fired is unchanged.
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, w := range audited {
			w.unchanged = call.reply.Zxid
		}
	}, zxid, data, missing, children)
}
