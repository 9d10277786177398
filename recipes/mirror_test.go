package recipes_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net"
	"path"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

func loadMirror(t testing.TB, c *client.Client, scope recipes.Scope, paths ...string) *recipes.Mirror {
	t.Helper()
	m, err := recipes.NewMirror(c, scope, paths...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	require.NoError(t, m.Wait(testkit.Context(t)))
	return m
}

// putNode sets a node, or creates it.
func putNode(t testing.TB, c *client.Client, path, data string) {
	t.Helper()
	if _, err := c.Set(t.Context(), path, []byte(data), client.AnyVersion); err != nil {
		_, err = c.Create(t.Context(), path, []byte(data), client.WithParents())
		require.NoError(t, err)
	}
}

func putChildren(t testing.TB, c *client.Client, dir string, n int) {
	t.Helper()
	putNode(t, c, dir, "")
	var ops []client.Op
	for i := range n {
		ops = append(ops, client.CreateOp(dir+"/"+strconv.Itoa(i), []byte("data")))
	}
	for batch := range slices.Chunk(ops, 1000) {
		_, err := c.Multi(t.Context(), batch...)
		require.NoError(t, err)
	}
}

func awaitMirror(t *testing.T, m *recipes.Mirror, want map[string]string) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) {
		got := make(map[string]string)
		for _, entry := range m.Entries() {
			got[entry.Path] = string(entry.Data)
		}
		assert.Equal(c, want, got)
		assert.False(c, m.Stale())
	})
}

// pullUpdates returns a function that waits for the next update.
func pullUpdates(t testing.TB, m *recipes.Mirror) func() recipes.Update {
	next, stop := iter.Pull(m.Updates(t.Context()))
	t.Cleanup(stop)
	return func() recipes.Update {
		t.Helper()
		defer time.AfterFunc(testkit.Patience, func() { _ = m.Close() }).Stop()
		update, ok := next()
		require.True(t, ok, "no update came")
		return update
	}
}

func describeChanges(update recipes.Update) (changes []string) {
	for _, change := range update.Changes {
		changes = append(changes, fmt.Sprintf("%v %s %s>%s", change.Kind, change.Path, change.Old.Data, change.New.Data))
	}
	return changes
}

// withEitherWatch runs a test on a server that has persistent watches, and on one that has not.
func withEitherWatch(t *testing.T, test func(*testing.T, *testkit.Rig), opts ...client.Option) {
	t.Parallel()
	for name, opts := range map[string][]client.Option{"tree": opts, "one-shot": append([]client.Option{testkit.OldServer}, opts...)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, testkit.NewRig(t, opts...))
		})
	}
}

func TestMirrorScopes(t *testing.T) { withEitherWatch(t, testScopes) }

func testScopes(t *testing.T, rig *testkit.Rig) {
	node := loadMirror(t, rig.Client, recipes.ScopeNode, "/a", "/a/b/c")
	children := loadMirror(t, rig.Client, recipes.ScopeChildren, "/a")
	tree := loadMirror(t, rig.Client, recipes.ScopeTree, "/")
	for _, data := range []string{"1", "2"} { // the second time, over a deleted tree
		for _, path := range []string{"/a", "/a/b", "/a/b/c"} {
			putNode(t, rig.Direct, path, data)
		}
		awaitMirror(t, node, map[string]string{"/a": data, "/a/b/c": data})
		awaitMirror(t, children, map[string]string{"/a": data, "/a/b": data})
		awaitMirror(t, tree, map[string]string{"/": "", "/a": data, "/a/b": data, "/a/b/c": data})
		require.NoError(t, rig.Direct.DeleteTree(t.Context(), "/a"))
		awaitMirror(t, children, map[string]string{})
	}
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))
}

func TestMirrorRefusesBadArguments(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	_, err := recipes.NewMirror(c, recipes.ScopeNode, "a")
	require.ErrorIs(t, err, client.ErrInvalidPath)
	for _, paths := range [][]string{nil, {"/a", "/a"}, {"/a/b", "/a"}, {"/", "/a"}} {
		_, err = recipes.NewMirror(c, recipes.ScopeTree, paths...)
		require.ErrorIs(t, err, client.ErrBadArguments, paths)
	}
}

func TestMirrorCatchesUpAfterOutageAndSparesLargeNodes(t *testing.T) {
	withEitherWatch(t, func(t *testing.T, rig *testkit.Rig) {
		const large = 100_000
		for dir, expire := range map[string]bool{"/cut": false, "/expiry": true} {
			ctx := testkit.Context(t)
			putChildren(t, rig.Direct, dir, 50)
			putNode(t, rig.Direct, dir+"/large", string(make([]byte, large)))
			m := loadMirror(t, rig.Client.Patient(), recipes.ScopeChildren, dir)
			next := pullUpdates(t, m)
			require.Len(t, next().Changes, 52)

			rig.Proxy.Refuse()
			require.Equal(t, recipes.Update{Stale: true}, next())
			require.Len(t, m.Entries(), 52)
			if expire {
				require.NoError(t, rig.Proxy.ExpireSessions(ctx))
			}
			_, err := rig.Direct.Multi(ctx,
				client.SetOp(dir+"/1", []byte("set"), 0), client.DeleteOp(dir+"/2", 0), client.CreateOp(dir+"/new", nil),
				client.DeleteOp(dir+"/3", 0), client.CreateOp(dir+"/3", []byte("data")))
			require.NoError(t, err)
			rig.Proxy.Reset()
			rig.Proxy.Heal()

			update := next()
			assert.False(t, update.Stale)
			assert.Equal(t, []string{
				"updated " + dir + "/1 data>set", "removed " + dir + "/2 data>", "recreated " + dir + "/3 data>data", "added " + dir + "/new >",
			}, describeChanges(update))
			_, received := rig.Proxy.Traffic()
			assert.Less(t, received, int64(large/10))
			require.NoError(t, m.Close())
		}
	}, client.WithRetry(retry.Constant(20*time.Millisecond, retry.WithMaxRetries(0))))
}

func TestMirrorLoadsInFewRequestsAndSpendsOneOnAChange(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	putChildren(t, rig.Direct, "/d", 5000)
	next := pullUpdates(t, loadMirror(t, rig.Client, recipes.ScopeTree, "/d"))
	require.Len(t, next().Changes, 5001)
	assert.Equal(t, 5001, testkit.Fetched(rig.Proxy))
	assert.Equal(t, 1, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)), "a leaf is not listed")
	assert.Less(t, len(rig.Proxy.Requests()), 100)

	for want, op := range map[string]client.Op{
		"updated /d/7 data>x": client.SetOp("/d/7", []byte("x"), 0),
		"added /d/new >":      client.CreateOp("/d/new", nil),
		"removed /d/8 data>":  client.DeleteOp("/d/8", 0),
	} {
		rig.Proxy.Reset()
		_, err := rig.Direct.Multi(t.Context(), op)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, describeChanges(next()))
		assert.Equal(t, []zktest.Op{zktest.OpGet}, testkit.Ops(rig.Proxy), want)
		sent, received := rig.Proxy.Traffic()
		assert.Less(t, sent+received, int64(250), want)
	}
}

func TestMirrorDoesNotListAParentThatIsWrittenAmidChurn(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	putChildren(t, rig.Direct, "/d", 3)
	m := loadMirror(t, rig.Client, recipes.ScopeChildren, "/d")
	rig.Proxy.Delay(5 * time.Millisecond)
	rig.Proxy.Reset()
	for i := range 100 {
		_, err := rig.Direct.Multi(t.Context(), client.SetOp("/d", nil, client.AnyVersion), client.CreateOp(fmt.Sprint("/d/n", i), nil))
		require.NoError(t, err)
	}
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Len(c, m.Entries(), 104) })
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)))
}

func TestMirrorGivesUpATreeWatchThatFloodsIt(t *testing.T) {
	t.Parallel()
	for _, hot := range []string{"/d/child", "/d/child/below"} {
		ctx, rig := testkit.Context(t), testkit.NewRig(t)
		putNode(t, rig.Direct, hot, "")
		m := loadMirror(t, rig.Client, recipes.ScopeChildren, "/d")
		flood := func() {
			rig.Proxy.Reset()
			_, err := rig.Direct.Multi(ctx, slices.Repeat([]client.Op{client.SetOp(hot, nil, client.AnyVersion)}, 5000)...)
			require.NoError(t, err)
			require.NoError(t, rig.Client.Sync(ctx, "/"))
		}
		flood()
		require.Equal(t, 5000, rig.Proxy.Notifications())
		testkit.Eventually(t, func(c *assert.CollectT) {
			assert.Positive(c, testkit.Count(rig.Proxy, zktest.Is(zktest.OpRemoveWatches)))
		})
		flood()
		assert.LessOrEqual(t, rig.Proxy.Notifications(), 1)
		putNode(t, rig.Direct, "/d/new", "1")
		awaitMirror(t, m, map[string]string{"/d": "", "/d/child": "", "/d/new": "1"})
	}
}

func TestMirrorDoesNotAskAgainForAReplyThatWasTooLargeForTheLink(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	putChildren(t, rig.Direct, "/small", 300)
	for i := range 64 {
		putNode(t, rig.Direct, fmt.Sprint("/large/", i), string(make([]byte, 20_000)))
	}
	// The connection ends whenever a reply of more than 200 kB is under way.
	c := zktest.Connect(t, rig.Connect, client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &fragileConn{Conn: conn}, err
	}))
	assert.Len(t, loadMirror(t, c, recipes.ScopeChildren, "/small", "/large").Entries(), 2+300+64)
}

// A fragileConn passes replies on one by one, and breaks in the middle of a large one.
type fragileConn struct {
	net.Conn
	unread []byte
	broken bool
}

func (c *fragileConn) Read(p []byte) (int, error) {
	const largest = 200_000
	if len(c.unread) == 0 {
		var size uint32
		if c.broken || binary.Read(c.Conn, binary.BigEndian, &size) != nil {
			return 0, io.ErrUnexpectedEOF
		}
		c.unread, c.broken = binary.BigEndian.AppendUint32(nil, size), size > largest
		c.unread = append(c.unread, make([]byte, min(size, largest))...)
		if _, err := io.ReadFull(c.Conn, c.unread[4:]); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func TestMirrorShowsNothingUntilItIsLoadedAndLoadsPastDeletions(t *testing.T) {
	withEitherWatch(t, func(t *testing.T, rig *testkit.Rig) {
		putChildren(t, rig.Direct, "/d", 300)
		stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool { return path.Base(path.Dir(r.Path)) == "d" })
		m, err := recipes.NewMirror(rig.Client, recipes.ScopeChildren, "/d")
		require.NoError(t, err)
		defer m.Close()
		testkit.Receive(t, stalled)
		require.NoError(t, rig.Direct.Delete(t.Context(), "/d/5", 0))
		assert.True(t, m.Stale())
		assert.Empty(t, m.Entries())

		resume()
		require.NoError(t, m.Wait(testkit.Context(t)))
		assert.Len(t, m.Entries(), 300)
	})
}

func TestMirrorGivesASlowReaderOneChangeForEachNode(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	putNode(t, c, "/d/kept", "0")
	m := loadMirror(t, c, recipes.ScopeChildren, "/d")
	next := pullUpdates(t, m)
	next()
	for _, n := range []string{"1", "2", "3"} {
		putNode(t, c, "/d/kept", n)
		putNode(t, c, "/d/"+n, "")
		awaitMirror(t, m, map[string]string{"/d": "", "/d/kept": n, "/d/" + n: ""})
		require.NoError(t, c.Delete(t.Context(), "/d/"+n, 0))
	}
	awaitMirror(t, m, map[string]string{"/d": "", "/d/kept": "3"})
	assert.Equal(t, []string{"updated /d/kept 0>3"}, describeChanges(next()))
}

func TestMirrorNeverShowsAGapInAReplacement(t *testing.T) {
	withEitherWatch(t, func(t *testing.T, rig *testkit.Rig) {
		putNode(t, rig.Direct, "/d/0", "")
		next := pullUpdates(t, loadMirror(t, rig.Client, recipes.ScopeChildren, "/d"))
		next()
		for i := range 50 {
			ops := []client.Op{client.CreateOp(fmt.Sprint("/d/", i+1), nil), client.DeleteOp(fmt.Sprint("/d/", i), 0)}
			if i%2 == 0 {
				slices.Reverse(ops)
			}
			_, err := rig.Direct.Multi(t.Context(), ops...)
			require.NoError(t, err)
			require.Len(t, next().Changes, 2)
		}
	})
}

func TestMirrorReportsAnUnreadableNodeAndRecovers(t *testing.T) {
	withEitherWatch(t, testUnreadableNode, client.WithRetry(retry.Constant(0)))
}

func testUnreadableNode(t *testing.T, rig *testkit.Rig) {
	ctx := testkit.Context(t)
	putNode(t, rig.Direct, "/d/open", "1")
	_, err := rig.Direct.Create(ctx, "/d/shut", []byte("2"), client.WithNodeACL(client.WorldACL(client.PermAdmin)))
	require.NoError(t, err)
	started := time.Now()
	m := loadMirror(t, rig.Client, recipes.ScopeTree, "/d")
	entry, _ := m.Get("/d/shut")
	require.ErrorIs(t, entry.Err, client.ErrNoAuth)
	putNode(t, rig.Direct, "/d/open", "3")
	awaitMirror(t, m, map[string]string{"/d": "", "/d/open": "3", "/d/shut": ""})

	_, err = rig.Direct.SetACL(ctx, "/d/shut", []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
	require.NoError(t, err)
	awaitMirror(t, m, map[string]string{"/d": "", "/d/open": "3", "/d/shut": "2"})
	tries := testkit.Count(rig.Proxy, func(r zktest.Request) bool { return path.Base(r.Path) == "shut" })
	assert.LessOrEqual(t, tries, 4+int(time.Since(started)/(100*time.Millisecond)))
}

func TestMirrorConvergesUnderChurnAndCuts(t *testing.T) { withEitherWatch(t, testChurn) }

func testChurn(t *testing.T, rig *testkit.Rig) {
	ctx, random := testkit.Context(t), rand.New(rand.NewPCG(1, 2))
	m := loadMirror(t, rig.Client, recipes.ScopeTree, "/t")
	replica := testkit.Go(func() (map[string]string, error) {
		nodes := make(map[string]string)
		for update := range m.Updates(ctx) {
			for _, change := range update.Changes {
				if _, known := nodes[change.Path]; known == (change.Kind == recipes.NodeAdded) {
					return nil, fmt.Errorf("%s was %v out of turn", change.Path, change.Kind)
				}
				nodes[change.Path] = string(change.New.Data)
				if change.Kind == recipes.NodeRemoved {
					delete(nodes, change.Path)
				}
			}
		}
		return nodes, nil
	})
	for step := range 200 {
		node := "/t"
		for range random.IntN(4) {
			node += "/" + strconv.Itoa(random.IntN(3))
		}
		switch dice := random.IntN(40); {
		case dice == 0:
			rig.Proxy.Cut()
		case dice < 10:
			putNode(t, rig.Direct, node, "")
			require.NoError(t, rig.Direct.DeleteTree(ctx, node))
		default:
			putNode(t, rig.Direct, node, strconv.Itoa(step))
		}
	}
	putNode(t, rig.Direct, "/t/last", "")
	want := make(map[string]string)
	for queue := []string{"/t"}; len(queue) > 0; queue = queue[1:] {
		data, _, err := rig.Direct.Get(ctx, queue[0])
		require.NoError(t, err)
		want[queue[0]] = string(data)
		names, _, err := rig.Direct.Children(ctx, queue[0])
		require.NoError(t, err)
		for _, name := range names {
			queue = append(queue, queue[0]+"/"+name)
		}
	}
	awaitMirror(t, m, want)
	m.Close()
	assert.Equal(t, want, replica.Value(t))
}

func TestMirrorWaitEnds(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	loaded := loadMirror(t, rig.Client, recipes.ScopeNode, "/")
	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	m, err := recipes.NewMirror(rig.Client, recipes.ScopeNode, "/a")
	require.NoError(t, err)
	err = m.Wait(testkit.Timeout(t, 20*time.Millisecond))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, err, client.ErrConnectionLost)
	waiter := testkit.Go(func() (any, error) { return nil, m.Wait(t.Context()) })
	m.Close()
	require.ErrorIs(t, waiter.Err(t), recipes.ErrStopped)

	rig.Client.Close()
	updates := slices.Collect(loaded.Updates(t.Context()))
	assert.True(t, updates[len(updates)-1].Stale)
}
