package naming_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
)

// serve registers an instance of B that runs handler.
func serve(t *testing.T, r *naming.Registry, id string, handler http.HandlerFunc) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	in := instance(id)
	in.Port = server.Listener.Addr().(*net.TCPAddr).Port
	register(t, r, in)
}

// newFleet serves a, b and c. Each answers with its ID, unless it is hung or the path is /slow.
func newFleet(t *testing.T, hung ...string) *http.Client {
	_, c := newRegistry(t)
	r := naming.New(c, base, naming.WithCooldown(time.Hour))
	for _, id := range []string{"a", "b", "c"} {
		serve(t, r, id, func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			if slices.Contains(hung, id) || req.URL.Path == "/slow" {
				<-req.Context().Done()
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, id)
		})
	}
	return newHTTPClient(t, r)
}

func post(ctx context.Context, c *http.Client, url string, body io.Reader) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return err
	}
	resp, err := c.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// servers returns who answers a round of requests.
func servers(t *testing.T, c *http.Client) map[string]bool {
	t.Helper()
	found := make(map[string]bool)
	for range 3 {
		id, err := fetch(c, http.MethodGet, "http://B/", nil)
		require.NoError(t, err)
		found[id] = true
	}
	return found
}

func TestTransportPassesOverAnInstanceThatNeverAnswers(t *testing.T) {
	t.Parallel()
	const limit = 300 * time.Millisecond
	for name, call := range map[string]func(*testing.T, *http.Client) error{
		"context": func(t *testing.T, c *http.Client) error { return post(testkit.Timeout(t, limit), c, "http://B/", nil) },
		"Client.Timeout": func(t *testing.T, c *http.Client) error {
			return post(t.Context(), &http.Client{Transport: c.Transport, Timeout: limit}, "http://B/", nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newFleet(t, "b")
			failures := 0
			for run := 0; run < 12; run++ {
				if call(t, c) != nil {
					failures, run = failures+1, 0
					require.Less(t, failures, 10)
				}
			}
		})
	}
}

// A stalledBody has nothing to give until its caller's time is up.
type stalledBody struct{ until <-chan struct{} }

func (b stalledBody) Read([]byte) (int, error) {
	<-b.until
	return 0, io.EOF
}

func TestAnImpatientCallerCannotBenchAHealthyFleet(t *testing.T) {
	t.Parallel()
	const limit = 30 * time.Millisecond
	impatient := func(t *testing.T, c *http.Client) {
		require.Error(t, post(testkit.Timeout(t, limit), c, "http://B/slow", nil))
	}
	for name, test := range map[string]struct {
		call    func(*testing.T, *http.Client)
		patient int // requests after each call; with two, every call goes to the same instance
	}{
		"alone": {impatient, 0},
		"Client.Timeout": {func(t *testing.T, c *http.Client) {
			require.Error(t, post(t.Context(), &http.Client{Transport: c.Transport, Timeout: limit}, "http://B/slow", nil))
		}, 0},
		"among patient ones": {impatient, 3},
		"with a stalled body": {func(t *testing.T, c *http.Client) {
			ctx := testkit.Timeout(t, limit)
			require.Error(t, post(ctx, c, "http://B/slow", stalledBody{ctx.Done()}))
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newFleet(t)
			servers(t, c)
			for range 14 {
				test.call(t, c)
				for range test.patient {
					require.NoError(t, post(t.Context(), c, "http://B/", nil))
				}
			}
			assert.Len(t, servers(t, c), 3)
		})
	}
}

func TestDeadlinesBenchAtMostHalfOfAFleet(t *testing.T) {
	t.Parallel()
	c := newFleet(t)
	// Taking turns with a patient caller, the impatient one misses on one of three instances, and then on one of two.
	for _, patient := range []int{2, 1} {
		for range 8 {
			require.Error(t, post(testkit.Timeout(t, 100*time.Millisecond), c, "http://B/slow", nil))
			for range patient {
				require.NoError(t, post(t.Context(), c, "http://B/", nil))
			}
		}
	}
	assert.GreaterOrEqual(t, len(servers(t, c)), 2)
}

func TestATimeoutOfTheBaseLeavesAZoneThatHangs(t *testing.T) {
	t.Parallel()
	_, c := newRegistry(t)
	r := naming.New(c, base, naming.WithCooldown(time.Hour), naming.WithStrategy(naming.PreferZone("east", naming.RoundRobin)))
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
	t.Cleanup(hung.Close)
	near := placed("near", "east", "")
	near.Port = hung.Listener.Addr().(*net.TCPAddr).Port
	register(t, r, near)
	serve(t, r, "far", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "far") })

	caller := newHTTPClient(t, r, naming.WithBase(&http.Transport{ResponseHeaderTimeout: 2 * time.Second}))
	assert.Equal(t, map[string]bool{"far": true}, servers(t, caller))
}
