package naming

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/naming/internal/balancer"
)

const defaultMaxServices = 256

// A Transport is an [http.RoundTripper] that sends a request for http://B/… to
// the Port of an instance of the service B, and one for https://B/… to its
// TLSPort. The instance's Path goes before the request's. The registry's [Picker]
// chooses the instance, with the key from [ContextWithKey].
//
// Every host is taken for a service's name. One that has no instance fails with
// [ErrNoInstance], and is never looked up in DNS.
//
// A request that fails goes to another instance, three in all, if no connection
// was made or its method is GET, HEAD, OPTIONS or TRACE. A response counts as a
// success, unless [WithFailureStatus] names its status. The caller's own faults,
// such as a bad header, a failing body or a cancelled context, are neither
// repeated nor held against the instance.
//
// An instance is also passed over once three requests in a row have reached their
// deadline on it while other instances answered in less time. That never takes
// out more than half of a service's instances. A preferred zone in which nothing
// answers is left as a whole, whatever its size; see [PreferZone].
//
// A request that reaches its deadline is not tried again, and one with a body only if it has
// GetBody. A timeout of the base transport is a failure like any other.
//
// The first request for a service waits for its list. A host with a port fails with [ErrInvalid].
// Redirects also go by service names, and keep the key. The Host header and the name that TLS
// verifies are the instance's address. Trailers arrive, also on another try.
//
// If an instance has a Path, a request with a ".." segment fails with ErrInvalid, since it could
// leave that path. Escapes and the query arrive as you wrote them. When the instance answers with a
// Location under its path, the path is taken off again, so that redirects work. A redirect that
// leaves the path gets the instance's own address, and cannot be followed. Cookies and bodies are
// not rewritten.
type Transport struct{ balancer balancer.Balancer }

// A TransportOption configures a [Transport].
type TransportOption func(*Transport)

// WithBase sends requests with base, once they have an instance's address. The
// default is a transport that uses no proxy.
//
// It gives up a dial after 5 s.
func WithBase(base http.RoundTripper) TransportOption {
	return func(t *Transport) { t.balancer.Base = base }
}

// WithMaxServices sets how many services stay watched; the default is 256. The
// least recently used makes room, or first one without instances.
//
// Services with a request under way do not count.
func WithMaxServices(n int) TransportOption {
	return func(t *Transport) { t.balancer.Services.Limit = max(n, 1) }
}

// WithFailureStatus counts an answer with one of these codes, from 400 to 599, as
// a failure of its instance. If the request cannot go to another instance, the
// caller gets that answer as it is.
//
// So a POST that is answered with 503 is not sent again, since the instance may have acted on it.
// Retry-After is not read.
func WithFailureStatus(codes ...int) TransportOption {
	return func(t *Transport) { t.balancer.FailureStatus = append(t.balancer.FailureStatus, codes...) }
}

// NewTransport returns a transport that watches each service from its first
// request on, with the registry's options. Close it when you are done.
func NewTransport(r *Registry, opts ...TransportOption) *Transport {
	t := new(Transport)
	t.balancer.Services.Limit = defaultMaxServices
	t.balancer.Services.Watch = func(ctx context.Context, name string) (balancer.Service, error) {
		s, err := r.Watch(ctx, name, WithoutWaiting())
		return balancedService{s}, err
	}
	for _, opt := range opts {
		opt(t)
	}
	t.balancer.Invalid = t.checkOptions()
	if t.balancer.Base == nil {
		t.balancer.Base = &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 100, // With the usual two, concurrent callers would dial for most requests.
			IdleConnTimeout:     90 * time.Second,
			ForceAttemptHTTP2:   true,
		}
	}
	return t
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.balancer.RoundTrip(req)
}

func (t *Transport) checkOptions() error {
	for _, code := range t.balancer.FailureStatus {
		if code < 400 || code > 599 {
			return fmt.Errorf("%w: failure status %d: it must be from 400 to 599", client.ErrBadArguments, code)
		}
	}
	return nil
}

// CloseIdleConnections passes the call on to the base transport.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.balancer.Base}).CloseIdleConnections()
}

// Close stops watching services and closes idle connections. Later requests
// fail with [ErrStopped]. It always returns nil.
func (t *Transport) Close() error {
	t.balancer.Services.Close()
	t.CloseIdleConnections()
	return nil
}
