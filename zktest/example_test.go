package zktest_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

// A test would call Chroot, NewProxy and Connect, which clean up after themselves.
func ExampleProxy() {
	ctx := context.Background()
	server := must(zktest.StartEnsemble(ctx, 1))
	defer server.Close()
	proxy := must(zktest.StartProxy(server.ConnectString()))
	defer proxy.Close()
	c := must(client.Connect(ctx, proxy.ConnectString(), quietly))
	defer c.Close()
	must(c.Create(ctx, "/motto", []byte("try again")))

	proxy.Reset()
	dropped := proxy.DropReply(zktest.Is(zktest.OpGet))
	data, _, err := c.Get(ctx, "/motto")
	<-dropped
	fmt.Println(string(data), err)

	for _, r := range proxy.Requests() {
		if r.Path == "/motto" {
			fmt.Println(r.Op, r.Path)
		}
	}
	// Output:
	// try again <nil>
	// get /motto
	// get /motto
}

// A test would call NewEnsemble.
func ExampleEnsemble() {
	ctx := context.Background()
	ensemble := must(zktest.StartEnsemble(ctx, 3))
	defer ensemble.Close()
	c := must(client.Connect(ctx, ensemble.ConnectString(), quietly))
	defer c.Close()
	must(c.Create(ctx, "/motto", []byte("carry on")))

	first := must(ensemble.Leader(ctx))
	fmt.Println("killed:", first.Kill() == nil)
	fmt.Println("replaced:", must(ensemble.Leader(ctx)) != first)

	data, _, err := c.Get(ctx, "/motto")
	fmt.Println(string(data), err)
	// Output:
	// killed: true
	// replaced: true
	// carry on <nil>
}

var quietly = client.WithLogger(slog.New(slog.DiscardHandler))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
