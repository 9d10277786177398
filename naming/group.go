package naming

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

// A Group is the processes that have joined one path. It keeps no state of its
// own, and is safe for concurrent use.
type Group struct {
	client *client.Client
	path   string
}

// A Member is one process in a group.
type Member struct {
	ID      string
	Payload []byte // from a Roster it is shared, so do not change it
}

func memberOf(entry client.Entry) Member { return Member{path.Base(entry.Path), entry.Data} }

// NewGroup does no I/O. A bad path shows in the first call.
func NewGroup(c *client.Client, path string) *Group { return &Group{c, path} }

// A Membership keeps a member in its group, through new sessions and when others
// delete it, until it or the client is closed. It is safe for concurrent use.
type Membership struct{ listing }

// Join adds a member, and waits as [Registry.Register] does. Of the options it
// heeds [WithoutWaiting].
func (g *Group) Join(ctx context.Context, id string, payload []byte, opts ...Option) (*Membership, error) {
	node, err := childPath(g.path, "ID", id)
	if err != nil {
		return nil, &client.Error{Op: "join", Path: g.path, Err: err}
	}
	l, err := list(ctx, g.client, node, payload, options{}.with(opts))
	if err != nil {
		return nil, err
	}
	return &Membership{l}, nil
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

// A GroupSnapshot is a group at one moment. It is shared, so do not change it.
type GroupSnapshot struct {
	Members  []Member // sorted by ID
	Problems []error  // one for each node that is unreadable
	Stale    bool     // changes may have been missed
}

// Since returns who has joined and who has left since an earlier snapshot.
func (s GroupSnapshot) Since(earlier GroupSnapshot) (joined, left []Member) {
	return s.without(earlier), earlier.without(s)
}

func (s GroupSnapshot) without(other GroupSnapshot) (members []Member) {
	for _, m := range s.Members {
		if _, found := slices.BinarySearchFunc(other.Members, m, func(a, b Member) int { return strings.Compare(a.ID, b.ID) }); !found {
			members = append(members, m)
		}
	}
	return members
}

// A Roster follows the members of a group through any outage, until it or the
// client is closed. It is safe for concurrent use.
type Roster struct {
	directory directory[Member]
	snapshot  latest.Value[GroupSnapshot]
}

// Watch follows the group, which need not exist yet, and waits until its members
// have been read. Of the options it heeds [WithoutWaiting].
func (g *Group) Watch(ctx context.Context, opts ...Option) (*Roster, error) {
	r := new(Roster)
	r.publish(nil, nil, true)
	if err := r.directory.start(ctx, g.client, g.path, r, options{}.with(opts)); err != nil {
		return nil, err
	}
	return r, nil
}

// Members returns the members, sorted by ID. While ZooKeeper is out of reach
// they are the last that were known.
func (r *Roster) Members() []Member { return slices.Clone(r.Snapshot().Members) }

// Snapshot returns the members, with what is wrong.
func (r *Roster) Snapshot() GroupSnapshot { return r.snapshot.Get() }

// Observe returns a channel that starts with the current snapshot, and keeps
// only the newest for a slow reader. It closes when ctx ends or r is closed.
func (r *Roster) Observe(ctx context.Context) <-chan GroupSnapshot { return r.snapshot.Observe(ctx) }

// Close stops following the group.
func (r *Roster) Close() { r.directory.close() }

func (*Roster) decode(change recipes.Change, _ Member) (Member, error) {
	return memberOf(change.New), nil
}

func (r *Roster) publish(members []Member, problems []error, stale bool) {
	r.snapshot.Set(GroupSnapshot{members, problems, stale})
}

func (r *Roster) finish() { r.snapshot.Close() }
