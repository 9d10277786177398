package grpcresolver_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/grpcresolver"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

const billing = "docent:///billing"

var roundRobin = grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`)

// A backend is a running server, and the instance that stands for it.
type backend struct {
	naming.Instance
	server *grpc.Server
}

func serve(t *testing.T, opts ...grpc.ServerOption) backend {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(opts...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return backend{naming.Instance{Name: "billing", Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}, server}
}

func register(t *testing.T, c *client.Client, in naming.Instance) *naming.Registration {
	t.Helper()
	reg, err := naming.New(c, "/services").Register(testkit.Context(t), in)
	require.NoError(t, err)
	return reg
}

func dial(t *testing.T, c *client.Client, target string, opts ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithResolvers(grpcresolver.NewBuilder(naming.New(c, "/services"))),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(),
	}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// call returns the port of the server that answers.
func call(ctx context.Context, conn *grpc.ClientConn) (int, error) {
	var from peer.Peer
	if _, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{}, grpc.Peer(&from)); err != nil {
		return 0, err
	}
	return from.Addr.(*net.TCPAddr).Port, nil
}

// awaitBackends waits until a run of calls reaches these and no others.
func awaitBackends(t *testing.T, conn *grpc.ClientConn, backends ...backend) {
	t.Helper()
	ctx, want := testkit.Context(t), make(map[int]bool)
	for _, b := range backends {
		want[b.Port] = true
	}
	testkit.Eventually(t, func(t *assert.CollectT) {
		got := make(map[int]bool)
		for range 8 {
			port, err := call(ctx, conn)
			require.NoError(t, err)
			got[port] = true
		}
		assert.Equal(t, want, got)
	})
}

func awaitFailure(t *testing.T, conn *grpc.ClientConn, text string) {
	t.Helper()
	ctx := testkit.Context(t)
	testkit.Eventually(t, func(t *assert.CollectT) {
		_, err := call(ctx, conn)
		assert.Equal(t, codes.Unavailable, status.Code(err))
		assert.ErrorContains(t, err, text)
	})
}

func TestCallsFollowServersThatComeAndGo(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	conn := dial(t, rig.Direct, billing, roundRobin)
	a, b, c := serve(t), serve(t), serve(t)
	awaitFailure(t, conn, "")

	regA := register(t, rig.Direct, a.Instance)
	awaitBackends(t, conn, a)
	regB := register(t, rig.Direct, b.Instance)
	register(t, rig.Client, c.Instance)
	awaitBackends(t, conn, a, b, c)

	require.NoError(t, regA.Close()) // it still serves
	awaitBackends(t, conn, b, c)
	c.server.Stop() // it is still registered
	awaitBackends(t, conn, b)
	require.NoError(t, rig.Client.Close())
	require.NoError(t, regB.Close())
	awaitFailure(t, conn, "")
	register(t, rig.Direct, a.Instance)
	awaitBackends(t, conn, a)
}

func TestUnavailableInstancesArePassedOver(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	up, disabled, down := serve(t), serve(t), serve(t)
	register(t, c, up.Instance)
	regDisabled, regDown := register(t, c, disabled.Instance), register(t, c, down.Instance)
	conn := dial(t, c, billing, roundRobin)
	awaitBackends(t, conn, up, disabled, down)

	disabled.Disabled, down.Metadata = true, map[string]string{naming.StatusKey: "DOWN"}
	require.NoError(t, regDisabled.Update(ctx, disabled.Instance))
	require.NoError(t, regDown.Update(ctx, down.Instance))
	awaitBackends(t, conn, up)
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	_, err := c.Create(testkit.Context(t), "/services/broken/garbage", []byte("{"), client.WithParents())
	require.NoError(t, err)
	awaitFailure(t, dial(t, c, billing), naming.ErrNoInstance.Error())
	awaitFailure(t, dial(t, c, "docent:///broken"), "/services/broken/garbage")
	awaitFailure(t, dial(t, c, "docent://billing"), "three slashes")
	awaitFailure(t, dial(t, c, "docent:///a/b"), "it has a slash")
	require.NoError(t, c.Close())
	awaitFailure(t, dial(t, c, billing), `resolve "billing"`)
}

func TestTheLastListOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	a, b := serve(t), serve(t)
	reg := register(t, rig.Direct, a.Instance)
	conn := dial(t, rig.Client, billing)
	awaitBackends(t, conn, a)

	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	require.NoError(t, rig.Proxy.ExpireSessions(t.Context()))
	require.NoError(t, reg.Close())
	register(t, rig.Direct, b.Instance)
	awaitBackends(t, conn, a)

	late := dial(t, rig.Client, billing)
	_, err := call(testkit.Timeout(t, 50*time.Millisecond), late)
	assert.Equal(t, codes.DeadlineExceeded, status.Code(err), "a call waits for the first list")

	rig.Proxy.Heal()
	awaitBackends(t, conn, b)
	awaitBackends(t, late, b)
}

func TestTheLastListOutlastsIdleness(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	a, b := serve(t), serve(t)
	reg := register(t, rig.Direct, a.Instance)
	conn := dial(t, rig.Client, billing, grpc.WithIdleTimeout(100*time.Millisecond))
	wake := func(want backend) {
		t.Helper()
		testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, connectivity.Idle, conn.GetState()) })
		port, err := call(testkit.Timeout(t, testkit.Patience), conn)
		require.NoError(t, err)
		assert.Equal(t, want.Port, port)
	}
	wake(a)

	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, connectivity.Idle, conn.GetState()) })
	require.NoError(t, reg.Drain(ctx))
	register(t, rig.Direct, b.Instance)
	rig.Proxy.Delay(20 * time.Millisecond)
	wake(b) // while ZooKeeper is in reach, no call goes by the old list

	rig.Proxy.Refuse()
	wake(b)
	wake(b)
	require.NoError(t, rig.Client.Close())
	wake(b)
}

func TestOnlyUsableAddressesReachTheConnection(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	plant := func(id, data string) {
		_, err := c.Create(ctx, "/services/billing/"+id, []byte(data), client.WithParents())
		require.NoError(t, err)
	}
	plant("no-port", `{"address":"127.0.0.1","port":-1}`)
	plant("wildcard", fmt.Sprintf(`{"address":"0.0.0.0","port":%d}`, serve(t).Port))
	conn := dial(t, c, billing, roundRobin)
	awaitFailure(t, dial(t, c, billing), naming.ErrNoInstance.Error())
	druid := serve(t)
	plant("druid", fmt.Sprintf(`{"address":"127.0.0.1","port":%d,"sslPort":-1}`, druid.Port))
	awaitBackends(t, conn, druid)
}

func TestAClosedClientIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	require.NoError(t, c.Close())
	awaitFailure(t, dial(t, c, billing), client.ErrClosed.Error())
}

func TestTheDefaultPolicySpreadsClients(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	register(t, c, serve(t).Instance)
	register(t, c, serve(t).Instance)
	ports := make(map[int]bool)
	for i := 0; i < 40 && len(ports) < 2; i++ {
		port, err := call(ctx, dial(t, c, billing))
		require.NoError(t, err)
		ports[port] = true
	}
	assert.Len(t, ports, 2)
}

func TestTheCredentialsChooseThePort(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate
	issuer.Close()
	roots, name := x509.NewCertPool(), issuer.Certificate().DNSNames[0]
	roots.AddCert(issuer.Certificate())
	plain, secure := serve(t), serve(t, grpc.Creds(credentials.NewServerTLSFromCert(&issuer.TLS.Certificates[0])))

	c := zktest.Connect(t, zktest.Chroot(t))
	register(t, c, naming.Instance{Name: name, Address: "127.0.0.1", Port: plain.Port, TLSPort: secure.Port})
	awaitBackends(t, dial(t, c, "docent:///"+name), plain)
	awaitBackends(t, dial(t, c, "docent:///"+name, grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, ""))), secure)

	for want, creds := range map[*backend]credentials.TransportCredentials{
		&plain: insecure.NewCredentials(), &secure: credentials.NewClientTLSFromCert(roots, ""),
	} {
		awaitBackends(t, dial(t, c, "docent:///"+name, grpc.WithTransportCredentials(nil), grpc.WithCredentialsBundle(bundle{creds})), *want)
	}
}

type bundle struct {
	creds credentials.TransportCredentials
}

func (b bundle) TransportCredentials() credentials.TransportCredentials { return b.creds }
func (bundle) PerRPCCredentials() credentials.PerRPCCredentials         { return nil }
func (b bundle) NewWithMode(string) (credentials.Bundle, error)         { return b, nil }

// Not parallel: it looks at all goroutines, while the ZooKeeper client lives on.
func TestCloseLeavesNoGoroutine(t *testing.T) {
	c := zktest.Connect(t, zktest.Chroot(t))
	a := serve(t)
	register(t, c, a.Instance)
	before := goleak.IgnoreCurrent()
	conn := dial(t, c, billing)
	awaitBackends(t, conn, a)
	require.NoError(t, conn.Close())
	goleak.VerifyNone(t, before)
}

func TestThePickerNarrowsTheList(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	near, far, spare, canary, tlsOnly := serve(t), serve(t), serve(t), serve(t), serve(t)
	near.Metadata = map[string]string{naming.ZoneKey: "east"}
	tlsOnly.Metadata, tlsOnly.Port, tlsOnly.TLSPort = near.Metadata, 0, tlsOnly.Port
	spare.Metadata = map[string]string{naming.WeightKey: "0"}
	canary.Metadata = map[string]string{naming.ZoneKey: "east", "track": "canary"}
	nearReg, farReg := register(t, c, near.Instance), register(t, c, far.Instance)
	for _, b := range []backend{spare, canary, tlsOnly} {
		register(t, c, b.Instance)
	}
	dialWith := func(policy grpc.DialOption, picker naming.Picker) *grpc.ClientConn {
		conn, err := grpc.NewClient(billing, policy, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithResolvers(grpcresolver.NewBuilder(naming.New(c, "/services", naming.WithStrategy(picker)))))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	stable := func(in naming.Instance) bool { return in.Metadata["track"] != "canary" }
	conn := dialWith(roundRobin, naming.Filter(stable, naming.PreferZone("east", naming.Weighted(naming.RoundRobin))))
	awaitBackends(t, conn, near)
	require.NoError(t, nearReg.Drain(t.Context()))
	awaitBackends(t, conn, far)
	require.NoError(t, farReg.Close())
	awaitBackends(t, conn, spare)

	onlyNew := naming.Filter(func(in naming.Instance) bool { return in.ID == "new" }, naming.RoundRobin)
	conn = dialWith(grpc.EmptyDialOption{}, onlyNew)
	awaitFailure(t, conn, naming.ErrNoInstance.Error())
	far.ID = "new"
	farReg = register(t, c, far.Instance)
	awaitBackends(t, conn, far)
	require.NoError(t, farReg.Close())
	awaitFailure(t, conn, naming.ErrNoInstance.Error())

	// round_robin would put a message of its own in place of the resolver's.
	broken := naming.Filter(func(naming.Instance) bool { panic("oops") }, naming.Random)
	awaitFailure(t, dialWith(grpc.EmptyDialOption{}, broken), "it panicked: oops")
}
