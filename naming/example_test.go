package naming_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/naming"
)

func ExampleRegistry() {
	c, done := testkit.ExampleClient() // from client.Connect
	defer done()
	ctx := context.Background()
	registry := naming.New(c, "/services")

	billing, err := registry.Watch(ctx, "billing") // which does not exist yet
	if err != nil {
		log.Fatal(err)
	}
	defer billing.Close()

	reg, err := registry.Register(ctx, naming.Instance{Name: "billing", Address: "127.0.0.1", Port: 8080})
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()

	in, err := billing.Wait(ctx)
	fmt.Println(in.HostPort(), err)
	// Output: 127.0.0.1:8080 <nil>
}

func ExampleGroup() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()
	group := naming.NewGroup(c, "/groups/indexers")

	membership, err := group.Join(ctx, "indexer-1", []byte("shards 0-7"))
	if err != nil {
		log.Fatal(err)
	}
	defer membership.Close()

	members, err := group.Members(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", members[0].ID, members[0].Payload)
	// Output: indexer-1: shards 0-7
}
