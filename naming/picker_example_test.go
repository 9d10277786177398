package naming_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

// oldest picks the instance that registered first, and the next oldest when that one fails.
type oldest struct{}

func (oldest) Prepare(candidates naming.Candidates) naming.PickFunc {
	byAge := slices.SortedFunc(candidates.All(), func(a, b naming.Candidate) int {
		return a.Instance().Registered.Compare(b.Instance().Registered)
	})
	return func(call naming.Call) (naming.Candidate, bool) {
		for _, candidate := range byAge {
			if call.Admits(candidate) {
				return candidate, true
			}
		}
		return naming.Candidate{}, false
	}
}

func ExamplePicker() {
	server := zktest.StartMemory()
	defer server.Close()
	ctx := context.Background()
	c, err := client.Connect(ctx, server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	registry := naming.New(c, "/services", naming.WithStrategy(oldest{}))

	for address, age := range map[string]time.Duration{"10.0.0.1": time.Minute, "10.0.0.2": time.Hour} {
		in := naming.Instance{Name: "orders", Address: address, Port: 8080, Registered: time.Now().Add(-age)}
		if _, err := registry.Register(ctx, in); err != nil { // it stays until the client is closed
			log.Fatal(err)
		}
	}
	orders, err := registry.Watch(ctx, "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer orders.Close()

	for range 2 {
		in, err := orders.Pick()
		fmt.Println(in.Address, err)
		orders.ReportFailure(in)
	}
	// Output:
	// 10.0.0.2 <nil>
	// 10.0.0.1 <nil>
}
