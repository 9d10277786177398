// Package grpcresolver lets gRPC clients find servers that have registered with
// package naming, Curator or Spring Cloud.
//
// The target "docent:///billing" stands for the available instances of the
// service billing. While ZooKeeper is out of reach, the last list stays in use.
package grpcresolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/grpc/resolver"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/naming"
)

// Scheme is that of the targets that the resolver takes.
const Scheme = "docent"

// NewBuilder returns a builder for [google.golang.org/grpc.WithResolvers]. It
// registers nothing, and connections can share it. Services are watched with
// the registry's options, such as [naming.WithEmptyGrace].
//
// Of the registry's picker, [naming.Filter], [naming.PreferZone] and a weight of 0
// decide which addresses gRPC gets; see [naming.Registry.Shortlist]. The choice
// among those is up to gRPC's load balancing policy.
//
// A connection with TLS credentials uses an instance's TLSPort if it has one.
// Otherwise it uses Port. A port under the metadata key "gRPC_port" or "gRPC.port",
// where grpc-spring puts it, takes the place of both. An instance that has anything
// but a port there is passed over.
//
// An instance's Path is not used. gRPC checks a certificate against the service's name, so use
// grpc.WithAuthority if yours are issued for another.
//
// Until ZooKeeper has been reached, calls wait for the first list. The builder remembers each
// service's last list, so that stays in use even after a connection has been idle or the client is
// closed. The list is shuffled, so that clients without a balancing policy pick different servers.
// Closing a connection ends its watch.
//
// Put Filter and PreferZone outside a picker of your own, because whatever that wraps has no
// effect. To pick by key or by weight, or to leave a zone as soon as it fails, do without the
// resolver. Keep a connection for each address, choose one with [naming.Service.Pick], and call
// [naming.Service.ReportFailure] when a call fails with Unavailable.
func NewBuilder(registry *naming.Registry) resolver.Builder { return &builder{registry: registry} }

type builder struct {
	registry *naming.Registry
	// lists has each service's last snapshot, by name. It is kept here because
	// gRPC closes the resolver of an idle connection, and builds another later.
	lists sync.Map
}

func (*builder) Scheme() string { return Scheme }

func (b *builder) Build(target resolver.Target, conn resolver.ClientConn, opts resolver.BuildOptions) (resolver.Resolver, error) {
	if target.URL.Host != "" {
		return nil, fmt.Errorf("%w target %q: it must be %s:///name, with three slashes", naming.ErrInvalid, target.URL.Redacted(), Scheme)
	}
	// Nothing picks from this service, so the registry's picker need not be prepared for it.
	service, err := b.registry.Watch(context.Background(), target.Endpoint(), naming.WithoutWaiting(), naming.WithStrategy(naming.RoundRobin))
	if err != nil {
		return nil, err
	}
	w := &watcher{builder: b, name: target.Endpoint(), service: service, conn: conn, tls: usesTLS(opts)}
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	w.following.Go(func() { w.follow(ctx) })
	return w, nil
}

func usesTLS(opts resolver.BuildOptions) bool {
	creds := opts.DialCreds
	if opts.CredsBundle != nil {
		creds = opts.CredsBundle.TransportCredentials()
	}
	return creds != nil && creds.Info().SecurityProtocol == "tls"
}

// A watcher passes one service's addresses to one connection.
type watcher struct {
	builder *builder
	name    string
	service *naming.Service
	conn    resolver.ClientConn
	tls     bool
	last    []string // the addresses that conn has

	stop      context.CancelFunc
	following sync.WaitGroup
}

// ResolveNow has nothing to do, since changes are pushed.
func (*watcher) ResolveNow(resolver.ResolveNowOptions) {}

func (w *watcher) Close() {
	w.stop()
	w.following.Wait()
	w.service.Close()
}

func (w *watcher) follow(ctx context.Context) {
	snapshots, states := w.service.Observe(ctx), w.builder.registry.Client().Observe(ctx)
	loaded := false
	for snapshots != nil || states != nil {
		select {
		case snapshot, open := <-snapshots:
			if !open {
				snapshots = nil
			} else if loaded || !snapshot.Stale || len(snapshot.Instances)+len(snapshot.Problems) > 0 {
				// Until then calls wait, where an empty list would fail them.
				loaded = true
				w.builder.lists.Store(w.name, snapshot)
				w.show(snapshot)
			}
		case state, open := <-states:
			if !open {
				states = nil
			} else if last, known := w.builder.lists.Load(w.name); known && !loaded && state != client.Connected {
				// It may be old, so it serves only when no new one is to be had.
				w.show(last.(naming.Snapshot))
			}
		}
	}
	if ctx.Err() == nil {
		w.report(client.ErrClosed)
	}
}

func (w *watcher) show(snapshot naming.Snapshot) {
	addresses, err := w.addresses(snapshot.Instances)
	if len(addresses) == 0 {
		w.update(nil)
		w.report(errors.Join(cmp.Or(err, naming.ErrNoInstance), cmp.Or(snapshot.Problems...)))
	} else if !slices.Equal(addresses, w.last) {
		w.update(addresses)
	}
	w.last = addresses
}

// addresses are sorted and distinct: a server that has restarted is listed twice
// until its old session expires. If there are none, the error may say why.
func (w *watcher) addresses(instances []naming.Instance) (addresses []string, err error) {
	// This comes first, so that a zone with no port for this connection counts as empty.
	var usable []naming.Instance
	var badPort error
	for _, in := range instances {
		in, err := withGRPCPort(in)
		if err != nil {
			badPort = fmt.Errorf("%w: %w", naming.ErrNoInstance, err)
		} else if w.address(in) != "" {
			usable = append(usable, in)
		}
	}
	shortlist, err := w.builder.registry.Shortlist(usable)
	for _, in := range shortlist {
		addresses = append(addresses, w.address(in))
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), cmp.Or(err, badPort)
}

func (w *watcher) address(in naming.Instance) string {
	if w.tls {
		return cmp.Or(in.TLSHostPort(), in.HostPort())
	}
	return in.HostPort()
}

// update shuffles, or gRPC's default policy would send all clients to one server.
func (w *watcher) update(addresses []string) {
	var state resolver.State
	for _, i := range rand.Perm(len(addresses)) {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: addresses[i]})
	}
	_ = w.conn.UpdateState(state) // an error asks for a new look, and the watch will bring that
}

func (w *watcher) report(err error) { w.conn.ReportError(fmt.Errorf("resolve %q: %w", w.name, err)) }
