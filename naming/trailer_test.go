package naming_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
)

// atEnd runs when a body is read up to it.
type atEnd func()

func (f atEnd) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

// withTrailers returns a request with one trailer that is known at once, and one that its body sets.
func withTrailers(t *testing.T, url string) *http.Request {
	req, err := http.NewRequestWithContext(testkit.Context(t), http.MethodGet, url, nil)
	require.NoError(t, err)
	req.ContentLength, req.Trailer = -1, http.Header{"Early": {"known"}, "Late": nil}
	bodies := 0
	req.GetBody = func() (io.ReadCloser, error) {
		bodies++
		late := fmt.Sprint("body-", bodies)
		return io.NopCloser(io.MultiReader(strings.NewReader("text"), atEnd(func() { req.Trailer.Set("Late", late) }))), nil
	}
	req.Body, _ = req.GetBody()
	return req
}

func TestTransportDeliversTrailers(t *testing.T) {
	t.Parallel()
	for _, proto := range []string{"HTTP/1.1", "HTTP/2.0"} {
		for failures := range int32(2) {
			t.Run(fmt.Sprint(proto, " after failures: ", failures), func(t *testing.T) {
				t.Parallel()
				r, _ := newRegistry(t)
				var requests atomic.Int32
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					if requests.Add(1) <= failures {
						panic(http.ErrAbortHandler)
					}
					body, _ := io.ReadAll(req.Body)
					fmt.Fprint(w, req.Proto, " ", string(body), req.Trailer["Early"], req.Trailer["Late"])
				}))
				server.EnableHTTP2 = proto == "HTTP/2.0"
				server.StartTLS()
				defer server.Close()
				for _, id := range []string{"a", "b"} {
					in := instance(id)
					in.TLSPort = server.Listener.Addr().(*net.TCPAddr).Port
					register(t, r, in)
				}
				resp, err := newHTTPClient(t, r, naming.WithBase(server.Client().Transport)).Do(withTrailers(t, "https://B/"))
				require.NoError(t, err)
				defer resp.Body.Close()
				got, err := io.ReadAll(resp.Body)
				require.NoError(t, err)
				assert.Equal(t, fmt.Sprintf("%s text[known] [body-%d]", proto, failures+1), string(got))
			})
		}
	}
}

// A base transport may go on reading a body after it has returned.
func TestAFailedAttemptCannotChangeTheTrailersOfTheNext(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	register(t, r, instance("a"))
	register(t, r, instance("b"))
	var failed *http.Request
	c := newHTTPClient(t, r, naming.WithBase(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		if failed == nil {
			failed = req
			return nil, io.EOF
		}
		_, err := io.ReadAll(req.Body)
		_, _ = io.ReadAll(failed.Body)
		assert.Equal(t, "body-2", req.Trailer.Get("Late"))
		return httptest.NewRecorder().Result(), err
	})))
	req := withTrailers(t, "http://B/")
	resp, err := c.Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Equal(t, "body-2", req.Trailer.Get("Late"))
}
