package naming

import (
	"cmp"
	"context"
	"path"

	"github.com/zkdocent/docent/client"
)

// A Group is the processes that have joined one path. It keeps no state of its
// own, and is safe for concurrent use.
//
// Members and the first list of Watch see every change that finished before the
// call, so they need a server with a quorum.
type Group struct {
	client *client.Client
	path   string
}

// A Member is one process in a group.
type Member struct {
	ID      string
	Payload []byte // from a Roster it is shared, so do not change it
}

func (m Member) id() string { return m.ID }

func memberOf(entry client.Entry) Member { return Member{path.Base(entry.Path), entry.Data} }

// NewGroup does no I/O. A bad path shows in the first call.
func NewGroup(c *client.Client, path string) *Group { return &Group{c, path} }

// A Membership keeps a member in its group, through new sessions and when others
// delete it, until it or the client is closed. It is safe for concurrent use.
type Membership struct{ announcement }

// Join adds a member, and waits as [Registry.Register] does. The only option that
// applies is [WithoutWaiting].
func (g *Group) Join(ctx context.Context, id string, payload []byte, opts ...Option) (*Membership, error) {
	node, pathErr := childPath(g.path, "ID", id)
	o, optionErr := options{}.forCall(inGroup, opts)
	if err := cmp.Or(pathErr, optionErr); err != nil {
		return nil, &client.Error{Op: "join", Path: g.path, Err: err}
	}
	a, err := announce(ctx, g.client, node, payload, o)
	if err != nil {
		return nil, err
	}
	return &Membership{a}, nil
}

// Update replaces the payload, and waits as [Registration.Update] does.
func (m *Membership) Update(ctx context.Context, payload []byte) error {
	return m.presence.Set(ctx, payload)
}

// Members reads the members once, sorted by ID. It logs and leaves out those
// that are unreadable.
func (g *Group) Members(ctx context.Context) ([]Member, error) {
	entries, err := readChildren(ctx, g.client, g.path)
	var members []Member
	for _, entry := range entries {
		if entry.Err != nil {
			g.client.Logger().Warn("passing over a group member", "error", entry.Err)
		} else {
			members = append(members, memberOf(entry))
		}
	}
	return members, err
}
