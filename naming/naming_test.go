package naming_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

const base = "/services"

func instance(id string) naming.Instance {
	return naming.Instance{Name: "B", ID: id, Address: "127.0.0.1", Port: 80}
}

func newRegistry(t testing.TB) (*naming.Registry, *client.Client) {
	c := zktest.Connect(t, zktest.Chroot(t))
	return naming.New(c, base), c
}

func register(t testing.TB, r *naming.Registry, in naming.Instance, opts ...naming.Option) *naming.Registration {
	t.Helper()
	reg, err := r.Register(testkit.Context(t), in, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, reg.Close()) })
	return reg
}

func watch(t testing.TB, r *naming.Registry, opts ...naming.Option) *naming.Service {
	t.Helper()
	s, err := r.Watch(testkit.Context(t), "B", opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func ids(instances []naming.Instance) (ids []string) {
	for _, in := range instances {
		ids = append(ids, in.ID)
	}
	return ids
}

func await(t *testing.T, s *naming.Service, stale bool, want ...string) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) {
		snapshot := s.Snapshot()
		assert.Equal(c, want, ids(snapshot.Instances))
		assert.Equal(c, stale, snapshot.Stale)
	})
}

func picks(t require.TestingT, s *naming.Service, n int) map[string]int {
	counts := make(map[string]int)
	for range n {
		in, err := s.Pick()
		require.NoError(t, err)
		counts[in.ID]++
	}
	return counts
}

func TestWaitsForAServiceAndFollowsIt(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	r, c := newRegistry(t)
	s := watch(t, r)
	_, err := s.Wait(testkit.Timeout(t, time.Millisecond))
	require.ErrorIs(t, err, naming.ErrNoInstance)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	first := testkit.Go(func() (naming.Instance, error) { return s.Wait(ctx) })

	reg := register(t, r, instance(""))
	require.NoError(t, uuid.Validate(reg.Instance().ID))
	assert.Equal(t, reg.Instance(), first.Value(t))
	names, err := r.Names(ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"B"}, names)

	metadata := map[string]string{"zone": "zürich"}
	require.NoError(t, reg.Update(ctx, naming.Instance{Address: "::1", Port: 81, TLSPort: 444, Metadata: metadata}))
	require.ErrorIs(t, reg.Update(ctx, instance("other")), naming.ErrInvalid)
	require.NoError(t, reg.Drain(ctx))
	found, err := r.Lookup(ctx, "B")
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Equal(t, []any{"[::1]:81", "[::1]:444", metadata, true}, []any{found[0].HostPort(), found[0].TLSHostPort(), found[0].Metadata, found[0].Disabled})
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, found, s.Instances()) })
	_, err = s.Pick()
	require.ErrorIs(t, err, naming.ErrNoInstance)

	require.NoError(t, reg.Close())
	await(t, s, false)
	require.NoError(t, c.DeleteTree(ctx, "/"))
	register(t, r, instance("again"))
	await(t, s, false, "again")
}

func TestServiceKeepsUpWithAnyMixOfChanges(t *testing.T) {
	t.Parallel()
	ctx, random := testkit.Context(t), rand.New(rand.NewPCG(3, 4))
	r, c := newRegistry(t)
	testkit.Create(t, c, base+"/B")
	s, exists := watch(t, r, naming.WithEmptyGrace(0)), make(map[string]bool)
	for range 60 {
		var ops []client.Op
		for range 1 + random.IntN(3) {
			node := fmt.Sprint(base, "/B/", random.IntN(5))
			data := fmt.Appendf(nil, `{"address":"127.0.0.1","port":80,"enabled":%t}`, random.IntN(6) > 0)
			switch {
			case !exists[node]:
				ops, exists[node] = append(ops, client.CreateOp(node, data)), true
			case random.IntN(2) == 0:
				ops = append(ops, client.SetOp(node, data, client.AnyVersion))
			default:
				ops, exists[node] = append(ops, client.DeleteOp(node, client.AnyVersion)), false
			}
		}
		_, err := c.Multi(ctx, ops...)
		require.NoError(t, err)
		want, err := r.Lookup(ctx, "B")
		require.NoError(t, err)
		testkit.Eventually(t, func(c *assert.CollectT) { assert.ElementsMatch(c, want, s.Instances()) })
		require.Equal(t, ids(want), ids(s.Instances()))
		if available := slices.DeleteFunc(want, func(in naming.Instance) bool { return in.Disabled }); len(available) > 0 {
			require.Equal(t, ids(available), slices.Sorted(maps.Keys(picks(t, s, 5))))
		}
	}
}

func TestBothSidesCarryOnThroughOutages(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	near, far := naming.New(rig.Direct, base), naming.New(rig.Client, base)
	leaver := register(t, near, instance("a"))
	register(t, far, instance("b"))
	onlooker, sufferer := watch(t, near), watch(t, far)

	rig.Proxy.Refuse()
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	require.NoError(t, leaver.Close())
	await(t, onlooker, false)
	await(t, sufferer, true, "a", "b")
	assert.Len(t, picks(t, sufferer, 2), 2)

	_, err := far.Register(testkit.Timeout(t, 20*time.Millisecond), instance("gave-up"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	late, lateWatch := register(t, far, instance("c"), naming.WithoutWaiting()), watch(t, far, naming.WithoutWaiting())
	assert.False(t, late.Status().Current)
	await(t, lateWatch, true)

	rig.Proxy.Heal()
	require.NoError(t, late.Wait(ctx))
	for _, s := range []*naming.Service{onlooker, sufferer, lateWatch} {
		await(t, s, false, "b", "c")
	}
}

func TestPick(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	disabled, down := instance("disabled"), instance("down")
	disabled.Disabled, down.Metadata = true, map[string]string{naming.StatusKey: "DOWN"}
	regs := make(map[string]*naming.Registration)
	for _, in := range []naming.Instance{instance("a"), instance("b"), instance("c"), disabled, down} {
		regs[in.ID] = register(t, r, in)
	}
	s, random := watch(t, r, naming.WithCooldown(time.Hour)), watch(t, r, naming.WithStrategy(naming.Random), naming.WithCooldown(time.Hour))
	assert.Equal(t, map[string]int{"a": 10, "b": 10, "c": 10}, picks(t, s, 30))
	assert.Len(t, picks(t, random, 300), 3)

	s.ReportFailure(instance("b"))
	require.NoError(t, regs["b"].Update(t.Context(), naming.Instance{Address: "127.0.0.1", Port: 80, Payload: []byte("1")}))
	testkit.Eventually(t, func(c *assert.CollectT) { assert.NotNil(c, s.Instances()[1].Payload) })
	assert.Equal(t, map[string]int{"a": 15, "c": 15}, picks(t, s, 30))
	random.ReportFailure(instance("a"))
	random.ReportFailure(instance("b"))
	assert.Equal(t, map[string]int{"c": 100}, picks(t, random, 100))
	random.ReportFailure(instance("c"))
	assert.Len(t, picks(t, random, 300), 3, "when all have failed, any is better than none")

	require.NoError(t, regs["b"].Close())
	register(t, r, instance("b"))
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Len(c, picks(c, s, 3), 3) })

	brief := watch(t, r, naming.WithCooldown(10*time.Millisecond))
	brief.ReportFailure(instance("a"))
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Len(c, picks(c, brief, 3), 3) })
}

func TestEmptyGrace(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	reg := register(t, r, instance("a"))
	long, short := watch(t, r, naming.WithEmptyGrace(time.Hour)), watch(t, r, naming.WithEmptyGrace(10*time.Millisecond))
	require.NoError(t, reg.Close())
	await(t, short, false)
	await(t, long, true, "a")
	assert.Equal(t, map[string]int{"a": 1}, picks(t, long, 1))
	register(t, r, instance("b"))
	await(t, long, false, "b")
}

func TestMalformedInstancesDoNotHideTheOthers(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	r, c := newRegistry(t)
	for id, data := range map[string]string{
		"bad-empty": "", "bad-text": "10.0.0.1", "bad-null": "null", "bad-list": "[]", "bad-cut": `{"address":"h"`,
		"lax":  "\ufeff" + `{"address":"h","port":"80","sslPort":null,"uriSpec":"x","new":1,"payload":["java.lang.Long",5]}`,
		"null": `{"address":"h","port":80,"enabled":null}`,
		"spring": `{"address":"h","port":80,"payload":{"@class":"org.springframework.cloud.zookeeper.discovery.ZookeeperInstance",` +
			`"id":"B","name":"B","metadata":{"instance_status":"OUT_OF_SERVICE"}}}`,
	} {
		_, err := c.Create(ctx, base+"/B/"+id, []byte(data), client.WithParents())
		require.NoError(t, err)
	}
	hidden := client.WithNodeACL(client.WorldACL(client.PermAdmin | client.PermDelete))
	_, err := c.Create(ctx, base+"/B/bad-acl", nil, hidden)
	require.NoError(t, err)

	s := watch(t, r)
	found, err := r.Lookup(ctx, "B")
	require.NoError(t, err)
	assert.Equal(t, []string{"lax", "null", "spring"}, ids(found))
	assert.Equal(t, found, s.Instances())
	assert.Equal(t, map[string]int{"lax": 3}, picks(t, s, 3))
	problems := s.Snapshot().Problems
	require.Len(t, problems, 6)
	require.ErrorIs(t, problems[0], client.ErrNoAuth)
	require.ErrorContains(t, problems[4], `bad-null": invalid name, instance or request: record`)

	_, err = c.Set(ctx, base+"/B/bad-empty", []byte(`{"address":"h","port":1}`), 0)
	require.NoError(t, err)
	await(t, s, false, "bad-empty", "lax", "null", "spring")
	assert.Len(t, s.Snapshot().Problems, 5)

	_, err = c.Create(ctx, base+"/shut", nil, hidden)
	require.NoError(t, err)
	_, err = r.Watch(ctx, "shut")
	require.ErrorIs(t, err, client.ErrNoAuth)
}

func TestSpringPayload(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	r, _ := newRegistry(t)
	reg := register(t, r, instance("a"), naming.WithSpringCloud())
	for _, status := range []string{"UP", "OUT_OF_SERVICE"} {
		found, err := r.Lookup(ctx, "B")
		require.NoError(t, err)
		assert.JSONEq(t, `{"@class":"org.springframework.cloud.zookeeper.discovery.ZookeeperInstance",
			"id":"a","name":"B","metadata":{"instance_status":"`+status+`"}}`, string(found[0].Payload))
		require.NoError(t, reg.Drain(ctx))
	}
}

func TestBadInstanceIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	for want, spoil := range map[string]func(*naming.Instance){
		"name: it is empty":    func(in *naming.Instance) { in.Name = "" },
		"it has a slash":       func(in *naming.Instance) { in.Name = "a/b" },
		`ID ".."`:              func(in *naming.Instance) { in.ID = ".." },
		"U+000A":               func(in *naming.Instance) { in.ID = "a\n" },
		"address: it is empty": func(in *naming.Instance) { in.Address = "" },
		"no scheme, port":      func(in *naming.Instance) { in.Address = "host:80" },
		"one to listen on":     func(in *naming.Instance) { in.Address = "0.0.0.0" },
		"port 0":               func(in *naming.Instance) { in.Port = 0 },
		"port 65536":           func(in *naming.Instance) { in.Port = 65536 },
		"TLS port -1":          func(in *naming.Instance) { in.TLSPort = -1 },
		"not JSON":             func(in *naming.Instance) { in.Payload = json.RawMessage("{") },
		"reads an array":       func(in *naming.Instance) { in.Payload = json.RawMessage(`["a","b"]`) },
		"is Java's":            func(in *naming.Instance) { in.Metadata = map[string]string{"@class": "x"} },
		"only one of":          func(in *naming.Instance) { in.Payload, in.Metadata = json.RawMessage("1"), map[string]string{"a": "b"} },
	} {
		in := instance("a")
		spoil(&in)
		_, err := naming.New(rig.Client, base).Register(t.Context(), in)
		require.ErrorIs(t, err, naming.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	_, err := naming.New(rig.Client, "services").Watch(t.Context(), "B")
	require.ErrorIs(t, err, client.ErrInvalidPath)
	_, err = naming.NewGroup(rig.Client, "/group").Join(t.Context(), "a/b", nil)
	require.ErrorIs(t, err, naming.ErrInvalid)
	assert.Empty(t, rig.Proxy.Requests())
}

func TestGroup(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	group := naming.NewGroup(rig.Direct, "/group")
	roster, err := group.Watch(ctx)
	require.NoError(t, err)
	defer roster.Close()
	snapshots := roster.Observe(ctx)
	last := testkit.Receive(t, snapshots)
	expect := func(wantJoined, wantLeft []naming.Member) {
		t.Helper()
		for {
			earlier := last
			last = testkit.Receive(t, snapshots)
			if joined, left := last.Since(earlier); joined != nil || left != nil {
				assert.Equal(t, wantJoined, joined)
				assert.Equal(t, wantLeft, left)
				return
			}
		}
	}
	ada := []naming.Member{{ID: "ada", Payload: []byte("1")}}
	membership, err := naming.NewGroup(rig.Client, "/group").Join(ctx, "ada", []byte("1"))
	require.NoError(t, err)
	expect(ada, nil)
	_, err = naming.NewGroup(rig.Client, "/group").Join(ctx, "ada", nil)
	require.ErrorIs(t, err, naming.ErrTaken)

	rig.Proxy.Refuse()
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	expect(nil, ada)
	rig.Proxy.Heal()
	expect(ada, nil)

	require.NoError(t, membership.Update(ctx, []byte("2")))
	members, err := group.Members(ctx)
	require.NoError(t, err)
	assert.Equal(t, []naming.Member{{ID: "ada", Payload: []byte("2")}}, members)
	require.NoError(t, membership.Close())
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, roster.Members()) })
}

func TestDrainReachesSpringThroughAPayload(t *testing.T) {
	t.Parallel()
	ctx, r := testkit.Context(t), naming.New(zktest.Connect(t, zktest.Chroot(t)), base, naming.WithSpringCloud())
	in := instance("a")
	in.Metadata = map[string]string{"zone": "z"}
	reg := register(t, r, in)
	found, err := r.Lookup(ctx, in.Name)
	require.NoError(t, err)
	require.NoError(t, reg.Update(ctx, found[0]))
	require.NoError(t, reg.Drain(ctx))
	found, err = r.Lookup(ctx, in.Name)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"zone": "z", naming.StatusKey: "OUT_OF_SERVICE"}, found[0].Metadata)
}
