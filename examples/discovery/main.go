// Command discovery has service A start before service B exists, wait for it,
// and then follow its instances as they come and go. It prefers its own zone.
//
//	go run ./examples/discovery                     # on a server in memory
//	go run ./examples/discovery -servers zk1:2181   # uses yours
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/examples/internal/stage"
	"github.com/zkdocent/docent/naming"
)

func main() { stage.Main(run) }

// run is service A. It also starts and stops B, which would be other processes.
func run(ctx context.Context, servers string, out io.Writer) error {
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()
	registry := naming.New(c, "/services", naming.WithStrategy(naming.PreferZone("east", naming.RoundRobin)))
	b, err := registry.Watch(ctx, "B")
	if err != nil {
		return err
	}
	defer b.Close()
	transport := naming.NewTransport(registry, naming.WithFailureStatus(http.StatusServiceUnavailable))
	defer transport.Close()
	web := &http.Client{Transport: transport}
	fmt.Fprintf(out, "A starts; B has %d instances\n", len(b.Instances()))

	stopFirst, err := startB(ctx, servers, "b1", "east")
	if err != nil {
		return err
	}
	defer stopFirst()
	first, err := b.Wait(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "A has found", first.ID)
	if err := callUntil(ctx, web, out, "b1"); err != nil {
		return err
	}

	stopSecond, err := startB(ctx, servers, "b2", "west")
	if err != nil {
		return err
	}
	defer stopSecond()
	fmt.Fprintln(out, "b2 starts in another zone")

	// A hears of changes in order. So once b3 has answered, A also knows of b2.
	stopThird, err := startB(ctx, servers, "b3", "east")
	if err != nil {
		return err
	}
	defer stopThird()
	fmt.Fprintln(out, "b3 starts")
	if err := callUntil(ctx, web, out, "b1", "b3"); err != nil {
		return err
	}

	stopFirst()
	fmt.Fprintln(out, "b1 stops")
	if err := callUntil(ctx, web, out, "b3"); err != nil {
		return err
	}

	stopThird()
	fmt.Fprintln(out, "b3 stops, which leaves A's zone empty")
	return callUntil(ctx, web, out, "b2")
}

// startB runs an instance of B, which answers with its ID.
func startB(ctx context.Context, servers, id, zone string) (stop func(), err error) {
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return nil, err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, id) }))
	stop = func() {
		c.Close() // which ends the registration
		server.Close()
	}
	address := server.Listener.Addr().(*net.TCPAddr)
	in := naming.Instance{Name: "B", ID: id, Address: address.IP.String(), Port: address.Port, Metadata: map[string]string{naming.ZoneKey: zone}}
	if _, err := naming.New(c, "/services").Register(ctx, in); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// callUntil calls B until a few calls in a row are answered by just those
// instances. No call may fail meanwhile.
func callUntil(ctx context.Context, web *http.Client, out io.Writer, want ...string) error {
	for {
		answers := make(map[string]int)
		for range 4 {
			id, err := callB(ctx, web)
			if err != nil {
				return err
			}
			answers[id]++
		}
		if slices.Equal(slices.Sorted(maps.Keys(answers)), want) {
			fmt.Fprintln(out, "http://B/ is answered by", want)
			return nil
		}
	}
}

func callB(ctx context.Context, web *http.Client) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://B/", nil)
	if err != nil {
		return "", err
	}
	resp, err := web.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	id, err := io.ReadAll(resp.Body)
	return string(id), err
}
