package naming

import (
	"context"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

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
		if _, found := find(other.Members, m.ID); !found {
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
// have been read. The only option that applies is [WithoutWaiting].
func (g *Group) Watch(ctx context.Context, opts ...Option) (*Roster, error) {
	o, err := options{}.forCall(inGroup, opts)
	if err != nil {
		return nil, &client.Error{Op: "watch", Path: g.path, Err: err}
	}
	r := new(Roster)
	r.publish(new(sorted[Member]), nil, nil, true)
	if err := r.directory.start(ctx, g.client, g.path, r, o); err != nil {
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
func (r *Roster) Close() error { return r.directory.close() }

func (*Roster) decode(change recipes.Change, _ Member) (Member, error) {
	return memberOf(change.New), nil
}

func (r *Roster) publish(members *sorted[Member], _ []edit[Member], problems []error, stale bool) {
	r.snapshot.SetLazily(func() GroupSnapshot { return GroupSnapshot{slices.Concat(members.pages...), problems, stale} })
}

func (r *Roster) finish() { r.snapshot.Close() }
