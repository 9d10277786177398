package naming_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func newHTTPClient(t *testing.T, r *naming.Registry, opts ...naming.TransportOption) *http.Client {
	transport := naming.NewTransport(r, opts...)
	t.Cleanup(func() { _ = transport.Close() })
	return &http.Client{Transport: transport}
}

func fetch(c *http.Client, method, url string, body io.Reader) (string, error) {
	req, err := http.NewRequest(method, url, body)
	if err != nil {
		return "", err
	}
	resp, err := c.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestTransportReachesAnInstanceByScheme(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	echo := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/old" {
			http.Redirect(w, req, "/new?q=1", http.StatusFound)
			return
		}
		fmt.Fprint(w, req.Host, req.URL)
	})
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer plain.Close()
	defer secure.Close()
	a, b := instance("a"), instance("b")
	a.Port = plain.Listener.Addr().(*net.TCPAddr).Port
	b.Port, b.TLSPort = 0, secure.Listener.Addr().(*net.TCPAddr).Port
	register(t, r, a)
	register(t, r, b)

	byDefault, trusting := newHTTPClient(t, r), newHTTPClient(t, r, naming.WithBase(secure.Client().Transport))
	for range 2 {
		got, err := fetch(byDefault, http.MethodGet, "http://B/old", nil)
		require.NoError(t, err)
		assert.Equal(t, a.HostPort()+"/new?q=1", got)
		got, err = fetch(trusting, http.MethodGet, "https://B/x", nil)
		require.NoError(t, err)
		assert.Equal(t, b.TLSHostPort()+"/x", got)
	}
}

type closeSpy struct {
	io.Reader
	closed bool
}

func (s *closeSpy) Close() error { s.closed = true; return nil }

func TestTransportSendsNothingForOtherHosts(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	register(t, r, instance("a"))
	c := newHTTPClient(t, r, naming.WithBase(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		t.Errorf("%v was sent", req.URL)
		return nil, errors.ErrUnsupported
	})))
	for url, want := range map[string]error{
		"http://unknown.test/": naming.ErrNoInstance, "http://127.0.0.1/": naming.ErrNoInstance, "https://B/": naming.ErrNoInstance,
		"http://B:80/": naming.ErrInvalid, "http://../": naming.ErrInvalid, "ftp://B/": naming.ErrInvalid,
	} {
		body := &closeSpy{Reader: strings.NewReader("x")}
		_, err := fetch(c, http.MethodPost, url, body)
		require.ErrorIs(t, err, want, url)
		assert.True(t, body.closed, url)
	}
	c.Transport.(*naming.Transport).Close()
	_, err := fetch(c, http.MethodGet, "http://B/", nil)
	require.ErrorIs(t, err, naming.ErrStopped)
}

func TestTransportRepeatsOnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	for i := range 4 {
		in := instance(fmt.Sprint(i))
		in.Port += i
		register(t, r, in)
	}
	refused := &net.OpError{Op: "dial", Err: errors.New("refused")}
	for _, test := range []struct {
		method   string
		body     io.Reader
		failure  error
		attempts int
	}{
		{http.MethodGet, strings.NewReader("x"), io.EOF, 3},
		{http.MethodPost, strings.NewReader("x"), io.EOF, 1},
		{http.MethodPatch, strings.NewReader("x"), &net.OpError{Op: "read", Err: io.EOF}, 1},
		{http.MethodPost, strings.NewReader("x"), refused, 3},
		{http.MethodPost, io.MultiReader(strings.NewReader("x")), refused, 1}, // its body cannot be had again
	} {
		var hosts []string
		c := newHTTPClient(t, r, naming.WithBase(roundTripFunc(func(req *http.Request) (*http.Response, error) {
			body, err := io.ReadAll(req.Body)
			require.NoError(t, err)
			assert.Equal(t, "x", string(body))
			assert.NotContains(t, hosts, req.URL.Host)
			hosts = append(hosts, req.URL.Host)
			return nil, test.failure
		})))
		_, err := fetch(c, test.method, "http://B/", test.body)
		require.ErrorIs(t, err, test.failure)
		assert.Len(t, hosts, test.attempts, test)
	}
}

func TestTransportDoesNotBlameInstancesForTheCallersFaults(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	for _, id := range []string{"a", "b"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			fmt.Fprint(w, id)
		}))
		defer server.Close()
		in := instance(id)
		in.Port = server.Listener.Addr().(*net.TCPAddr).Port
		register(t, r, in)
	}
	for name, spoil := range map[string]func(*http.Request){
		"header":       func(req *http.Request) { req.Header.Set("X", "a\nb") },
		"failing body": func(req *http.Request) { req.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) },
		"short body":   func(req *http.Request) { req.ContentLength++ },
		"long body":    func(req *http.Request) { req.ContentLength-- },
		"deadline":     func(req *http.Request) { *req = *req.WithContext(testkit.Timeout(t, 0)) },
	} {
		c := newHTTPClient(t, r)
		served := func() (ids []string) {
			for range 2 {
				id, err := fetch(c, http.MethodGet, "http://B/", nil)
				require.NoError(t, err, name)
				ids = append(ids, id)
			}
			return ids
		}
		served()
		req, err := http.NewRequest(http.MethodPost, "http://B/", strings.NewReader("text"))
		require.NoError(t, err)
		spoil(req)
		resp, err := c.Do(req)
		if !assert.Error(t, err, name) {
			require.NoError(t, resp.Body.Close())
		}
		assert.ElementsMatch(t, []string{"a", "b"}, served(), name)
	}
}

func TestTransportDoesNotPassACutBodyOffAsWhole(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	register(t, r, instance("a"))
	var sent strings.Builder
	c := newHTTPClient(t, r, naming.WithBase(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		// An instance that answers as soon as it has the promised bytes.
		if _, err := io.CopyN(&sent, req.Body, req.ContentLength); err != nil {
			return nil, err
		}
		return httptest.NewRecorder().Result(), nil
	})))
	req, err := http.NewRequest(http.MethodPost, "http://B/", strings.NewReader("text"))
	require.NoError(t, err)
	req.ContentLength--
	resp, err := c.Do(req)
	if !assert.ErrorContains(t, err, "longer than its ContentLength of 3") {
		require.NoError(t, resp.Body.Close())
	}
	assert.Empty(t, sent.String())
}

func TestTransportKeepsFewServicesAndPrefersRealOnes(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	register(t, naming.New(rig.Direct, base), instance("a"))
	c := newHTTPClient(t, naming.New(rig.Client, base), naming.WithMaxServices(3),
		naming.WithBase(roundTripFunc(func(*http.Request) (*http.Response, error) {
			return httptest.NewRecorder().Result(), nil
		})))
	_, err := fetch(c, http.MethodGet, "http://B/", nil)
	require.NoError(t, err)
	for i := range 20 {
		_, err := fetch(c, http.MethodGet, fmt.Sprintf("http://unknown-%d/", i), nil)
		require.ErrorIs(t, err, naming.ErrNoInstance)
	}
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, 18, testkit.Count(rig.Proxy, func(r zktest.Request) bool {
			return r.Op == zktest.OpRemoveWatches && strings.HasPrefix(path.Base(r.Path), "unknown")
		}))
	})
	rig.Proxy.Refuse()
	_, err = fetch(c, http.MethodGet, "http://B/", nil)
	require.NoError(t, err)
}
