//go:build peers

package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
)

func TestNamingBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/NamingPeer.java")
	ctx := testkit.Context(t)
	// Not a container: Curator's registration fails if the base is reaped while it makes a service's node.
	testkit.Create(t, c, "/services")
	registry := naming.New(c, "/services")
	awaitAnswer := func(t *testing.T, command, want string) {
		t.Helper()
		deadline := time.Now().Add(testkit.Patience)
		for java.Call(t, command) != want && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
		require.Equal(t, want, java.Call(t, command))
	}

	t.Run("Curator reads our instances", func(t *testing.T) {
		var regs []*naming.Registration
		for _, in := range []naming.Instance{
			{Name: "go", ID: "a", Address: "::1", Port: 80},
			{Name: "go", ID: "b", Address: "127.0.0.1", Port: 80, TLSPort: 443, Metadata: map[string]string{"zone": "zürich"}},
		} {
			reg, err := registry.Register(ctx, in)
			require.NoError(t, err)
			defer reg.Close()
			regs = append(regs, reg)
		}
		assert.Equal(t, "[go]", java.Call(t, "names"))
		awaitAnswer(t, "usable", "[a, b]")
		require.NoError(t, regs[0].Drain(ctx))
		awaitAnswer(t, "usable", "[b]")
		assert.Equal(t, "[a http://[::1]:80 null false, b https://127.0.0.1:443 {zone=zürich} true]", java.Call(t, "query"))
		require.NoError(t, regs[1].Close())
		awaitAnswer(t, "usable", "[]")
	})

	t.Run("we read Curator's", func(t *testing.T) {
		service, err := registry.Watch(ctx, "java")
		require.NoError(t, err)
		defer service.Close()
		registered, err := strconv.ParseInt(java.Call(t, "register"), 10, 64)
		require.NoError(t, err)
		in, err := service.Wait(ctx)
		require.NoError(t, err)
		assert.Equal(t, naming.Instance{
			Name: "java", ID: "j", Address: "127.0.0.1", Port: 80, TLSPort: 443, Registered: time.UnixMilli(registered),
			Metadata: map[string]string{"zone": "zürich"}, Payload: []byte(`{"@class":"java.util.HashMap","zone":"zürich"}`),
		}, in)
		java.Call(t, "unregister")
		testkit.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, service.Instances()) })
	})

	t.Run("we read what we would not write", func(t *testing.T) {
		java.Call(t, "register-odd")
		service, err := registry.Watch(ctx, "odd")
		require.NoError(t, err)
		defer service.Close()
		testkit.Eventually(t, func(c *assert.CollectT) { assert.Len(c, service.Instances(), 2) })
		for range 2 {
			in, err := service.Pick()
			require.NoError(t, err)
			assert.Equal(t, []string{"127.0.0.1:8082", ""}, []string{in.HostPort(), in.TLSHostPort()})
			assert.Equal(t, map[string]string{"weight": "9", "since": "5", "canary": "true"}, in.Metadata)
		}
	})

	t.Run("Curator builds a URI with our path", func(t *testing.T) {
		reg, err := registry.Register(ctx, naming.Instance{Name: "shop", ID: "a", Address: "127.0.0.1", Port: 80, Path: "/api/a%20b"})
		require.NoError(t, err)
		defer reg.Close()
		assert.Equal(t, "http://127.0.0.1:80/api/a%20b", java.Call(t, "uri shop a"))
	})

	t.Run("requests follow Curator's paths, zones and weights", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if prefix, old := strings.CutSuffix(req.URL.EscapedPath(), "/old"); old {
				http.Redirect(w, req, prefix+"/new?q=1", http.StatusFound)
				return
			}
			fmt.Fprint(w, "http://", req.Host, req.RequestURI)
		}))
		defer server.Close()
		port := server.Listener.Addr().(*net.TCPAddr).Port
		for _, in := range []string{
			"heavy %d {scheme}://{address}:{port}/{name}/{id}/a%%2Fb EAST 3",
			"light %d {scheme}://{address}:{port}/{service-type}/{port}{ssl-port}{unknown}/{registration-time-utc} east 1",
			"far %d {scheme}://{address}:{port} west 50",
		} {
			java.Call(t, "register-web "+fmt.Sprintf(in, port))
		}
		transport := naming.NewTransport(naming.New(c, "/services",
			naming.WithStrategy(naming.PreferZone("east", naming.Weighted(naming.RoundRobin)))))
		defer transport.Close()
		get := func(url string) string {
			resp, err := (&http.Client{Transport: transport}).Get(url)
			require.NoError(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			return string(body)
		}
		heavy, light := java.Call(t, "uri web heavy"), java.Call(t, "uri web light")
		seen := make(map[string]int)
		for range 8 {
			seen[get("http://web/x?q=1")]++
		}
		assert.Equal(t, map[string]int{heavy + "/x?q=1": 6, light + "/x?q=1": 2}, seen)
		assert.Contains(t, []string{heavy + "/new?q=1", light + "/new?q=1"}, get("http://web/old"))
	})

	t.Run("group", func(t *testing.T) {
		group := naming.NewGroup(c, "/group")
		roster, err := group.Watch(ctx)
		require.NoError(t, err)
		defer roster.Close()
		java.Call(t, "join java 1")
		membership, err := group.Join(ctx, "go", []byte("2"))
		require.NoError(t, err)
		defer membership.Close()
		awaitAnswer(t, "members", "{go=2, java=1}")
		testkit.Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, []naming.Member{{ID: "go", Payload: []byte("2")}, {ID: "java", Payload: []byte("1")}}, roster.Members())
		})
		require.NoError(t, membership.Update(ctx, []byte("3")))
		awaitAnswer(t, "members", "{go=3, java=1}")
		require.NoError(t, membership.Close())
		awaitAnswer(t, "members", "{java=1}")
		java.Call(t, "leave")
		testkit.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, roster.Members()) })
	})
}
