package recipes

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
)

// A nodeView is what a mirror knows of a node. Each part is true for as long as
// its watch is armed.
type nodeView struct {
	entry     *client.Entry // nil if the node is missing
	dataWatch *client.Watch
	listWatch *client.Watch
}

func isArmed(w *client.Watch) bool { return w != nil && !w.Fired() }

func (v nodeView) outdated(lists bool) bool {
	return !isArmed(v.dataWatch) || lists && v.entry != nil && !isArmed(v.listWatch)
}

func (v nodeView) unwatch() {
	v.dataWatch.Stop()
	v.listWatch.Stop()
}

// A nodeReading is a view brought up to date, with any listing that this took.
type nodeReading struct {
	nodeView
	listed bool
	names  []string
}

// readNode reads the parts of old that are outdated. The entry stays the same
// pointer unless the node has changed.
func readNode(ctx context.Context, c *client.Client, path string, old nodeView, lists bool) nodeReading {
	r := nodeReading{nodeView: old}
	var err error
	if !isArmed(old.dataWatch) {
		err = r.readData(ctx, c, path)
	}
	switch {
	case err != nil || !lists:
	case r.entry == nil:
		r.listed, r.listWatch = true, nil
	case !isArmed(old.listWatch):
		r.listed = true
		r.names, _, r.listWatch, err = c.ChildrenW(ctx, path)
	}
	if err == nil || errors.Is(err, client.ErrNoNode) { // of which the data watch tells
		return r
	}
	r.unwatch()
	if old.entry != nil && old.entry.Err != nil {
		return nodeReading{nodeView: nodeView{entry: old.entry}}
	}
	return nodeReading{nodeView: nodeView{entry: &client.Entry{Path: path, Err: err}}}
}

// readData fetches the data of a known node only if its stat has changed. After
// a reconnect, when every watch has fired, most have not.
func (v *nodeView) readData(ctx context.Context, c *client.Client, path string) error {
	known := v.entry
	if v.dataWatch == nil {
		data, stat, watch, err := c.GetW(ctx, path)
		if !errors.Is(err, client.ErrNoNode) {
			v.entry, v.dataWatch = &client.Entry{Path: path, Data: data, Stat: stat}, watch
			return err
		}
	}
	exists, stat, watch, err := c.ExistsW(ctx, path)
	v.entry, v.dataWatch = nil, watch
	if !exists {
		return err
	}
	if known != nil && sameData(known.Stat, stat) {
		v.entry = known
		return nil
	}
	data, stat, err := c.Get(ctx, path)
	if errors.Is(err, client.ErrNoNode) {
		return nil
	}
	v.entry = &client.Entry{Path: path, Data: data, Stat: stat}
	return err
}
