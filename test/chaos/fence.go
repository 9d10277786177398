package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
)

// A fence checks a lock whose holders are deposed from outside, and so may overlap.
//
// Holders append their tokens to a log in ZooKeeper, in guarded writes, and whoever
// deposes one appends that too. So the log has every write that was committed, in
// order, whatever its writer was told.
type fence struct {
	tempo
	path    string
	current atomic.Pointer[tenure]
	struck  sync.Map // has the tokens of deleted waiters, as keys
	order   fenceOrder
}

const fencedMutexPath = "/fenced/mutex"

func logOf(lockPath string) string { return lockPath + "-log" }

// A tenure is one hold. While it is pinned its holder goes on until the hold ends.
type tenure struct {
	member *member
	token  int64
	state  atomic.Int32
}

const (
	free int32 = iota
	pinned
	over
)

func fencedWorkload(ctx context.Context, r *run) error {
	return errors.Join(
		r.addFence(ctx, "fenced mutex", fencedMutexPath, func(m *member, path string) locker { return lock.New(m.Client, path) }),
		r.addFence(ctx, "fenced election", "/fenced/election", func(m *member, path string) locker {
			return ballot{election.New(m.Client, path, m.String())}
		}),
	)
}

func (r *run) addFence(ctx context.Context, name, path string, newLocker func(*member, string) locker) error {
	f := &fence{tempo: r.tempo, path: path}
	r.fences = append(r.fences, f)
	for _, m := range r.exposed() {
		l := newLocker(m, path)
		r.addWorker(name, m, lockPause, func(ctx context.Context) (wrote bool, err error) {
			_, err = holding(ctx, l, func(hold *recipes.Hold) (err error) {
				wrote, err = f.serve(r, m, hold)
				return err
			})
			return wrote, err
		})
	}
	r.addAudit(name, func(ctx context.Context) error { return f.audit(ctx, r.operator) })
	r.keep(logOf(path))
	_, err := r.operator.Create(ctx, logOf(path), nil, client.WithParents())
	return err
}

// serve writes under a hold. If one that was deposed never ends, its worker is stuck.
func (f *fence) serve(r *run, m *member, hold *recipes.Hold) (wrote bool, _ error) {
	if _, struck := f.struck.Load(hold.Token()); struck {
		return false, fmt.Errorf("ticket %d has won, though it was deleted while it waited", hold.Token())
	}
	t := &tenure{member: m, token: hold.Token()}
	f.current.Store(t)
	defer t.state.Store(over)
	done := false
	for !done {
		err := guardedWrite(r.life, m.Client, f.path, hold)
		wrote = wrote || err == nil
		if errors.Is(err, recipes.ErrLost) {
			r.note("guarded writes refused")
		} else if errs.Ignore(err, client.ErrOutcomeUnknown) != nil {
			return wrote, err
		}
		r.pause(r.life, rand.N(40*time.Millisecond))
		done = hold.Err() != nil || oneIn(2) && t.state.CompareAndSwap(free, over)
	}
	return wrote, nil
}

func guardedWrite(ctx context.Context, c *client.Client, lockPath string, hold *recipes.Hold) error {
	_, err := c.Multi(ctx, hold.Guard(), logEntry{token: hold.Token()}.op(lockPath))
	return err
}

// pin waits for a holder that suits, and returns nil if none comes in time.
func (f *fence) pin(ctx context.Context, wait time.Duration, suits func(*member) bool) *tenure {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for f.pause(ctx, 5*time.Millisecond) {
		if t := f.current.Load(); t != nil && suits(t.member) && t.state.CompareAndSwap(free, pinned) {
			return t
		}
	}
	return nil
}

func (t *tenure) unpin() { t.state.CompareAndSwap(pinned, free) }

// A logEntry is a holder's write, or says that its token was deposed.
type logEntry struct {
	token   int64
	deposed bool
}

const logFormat = "%d %t"

func (e logEntry) op(lockPath string) client.Op {
	return client.CreateOp(logOf(lockPath)+"/entry-", fmt.Appendf(nil, logFormat, e.token, e.deposed), client.WithMode(client.PersistentSequential))
}

// A fenceOrder follows a log.
type fenceOrder struct {
	zxid    int64 // of the last entry
	token   int64 // of the last write
	deposed map[int64]bool
}

func (o *fenceOrder) next(e logEntry) error {
	switch {
	case e.deposed:
		if o.deposed == nil {
			o.deposed = make(map[int64]bool)
		}
		o.deposed[e.token] = true
	case o.deposed[e.token]:
		return fmt.Errorf("a guarded write of token %d was committed after it was deposed", e.token)
	case e.token < o.token:
		return fmt.Errorf("a guarded write of token %d was committed after one of token %d", e.token, o.token)
	default:
		o.token = e.token
	}
	return nil
}

// audit checks the log's entries, and deletes them.
func (f *fence) audit(ctx context.Context, c *client.Client) error {
	if err := c.Sync(ctx, "/"); err != nil {
		return err
	}
	nodes, err := readChildren(ctx, c, logOf(f.path))
	if err != nil {
		return err
	}
	var deletions []client.Op
	for _, n := range nodes {
		deletions = append(deletions, client.DeleteOp(n.path, client.AnyVersion))
		if n.Stat.Czxid <= f.order.zxid {
			continue
		}
		var e logEntry
		if _, err := fmt.Sscanf(string(n.Data), logFormat, &e.token, &e.deposed); err != nil {
			return fmt.Errorf("read %s: %w", n.path, err)
		}
		f.order.zxid = n.Stat.Czxid
		if err := f.order.next(e); err != nil {
			return fmt.Errorf("%s: %w", n.path, err)
		}
	}
	for batch := range slices.Chunk(deletions, 500) {
		// What stays is deleted next time.
		if _, err := c.Multi(ctx, batch...); unexcused(ctx, err, client.ErrOutcomeUnknown, client.ErrNoNode) != nil {
			return err
		}
	}
	return nil
}

type znode struct {
	path string
	client.Entry
}

// readChildren returns them oldest first. A missing node has none.
func readChildren(ctx context.Context, c *client.Client, dir string) (nodes []znode, _ error) {
	paths, _, err := c.Children(ctx, dir)
	if err != nil || len(paths) == 0 {
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	for i, name := range paths {
		paths[i] = path.Join(dir, name)
	}
	entries, err := c.GetMany(ctx, paths...)
	for i, e := range entries {
		if e.Err == nil {
			nodes = append(nodes, znode{paths[i], e})
		}
	}
	slices.SortFunc(nodes, func(a, b znode) int { return cmp.Compare(a.Stat.Czxid, b.Stat.Czxid) })
	return nodes, err
}
