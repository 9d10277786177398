package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

func Example() {
	server := zktest.StartMemory()
	defer server.Close()
	servers := server.ConnectString() // or "zk1:2181,zk2:2181/myapp"

	ctx := context.Background()
	c, err := client.Connect(ctx, servers,
		client.WithSessionTimeout(20*time.Second),
		client.WithRetry(retry.Exponential(time.Second, retry.WithMaxRetries(3))))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	if _, err := c.Create(ctx, "/greetings/en", []byte("hello"), client.WithParents()); err != nil {
		log.Fatal(err)
	}
	data, stat, err := c.Get(ctx, "/greetings/en")
	fmt.Println(string(data), stat.Version, err)

	_, err = c.Set(ctx, "/greetings/en", []byte("hi"), 7)
	fmt.Println(errors.Is(err, client.ErrBadVersion), err)
	// Output:
	// hello 0 <nil>
	// true set "/greetings/en": version does not match
}

func ExampleClient_Multi() {
	server := zktest.StartMemory()
	defer server.Close()
	ctx := context.Background()
	c, err := client.Connect(ctx, server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Create(ctx, "/draft", []byte("text")); err != nil {
		log.Fatal(err)
	}

	for range 2 {
		_, err := c.Multi(ctx, client.DeleteOp("/draft", 0), client.CreateOp("/final", []byte("text")))
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// multi: operation 0: delete "/draft": node does not exist
}

func ExampleClient_Walk() {
	server := zktest.StartMemory()
	defer server.Close()
	ctx := context.Background()
	c, err := client.Connect(ctx, server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for path, text := range map[string]string{"/greetings/fr": "bonjour", "/greetings/en": "hello"} {
		if err := c.Put(ctx, path, []byte(text), client.WithParents()); err != nil {
			log.Fatal(err)
		}
	}

	for node, err := range c.Walk(ctx, "/greetings") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %q\n", node.Path, node.Data)
	}
	// Output:
	// /greetings ""
	// /greetings/en "hello"
	// /greetings/fr "bonjour"
}

// A watch says that something may have changed, so it is used in a loop.
func ExampleWatch() {
	server := zktest.StartMemory()
	defer server.Close()
	ctx := context.Background()
	c, err := client.Connect(ctx, server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	go c.Create(ctx, "/ready", nil) //nolint:errcheck // another process, in practice

	for {
		ready, _, watch, err := c.ExistsW(ctx, "/ready")
		if err != nil {
			log.Fatal(err)
		}
		if ready {
			watch.Stop()
			break
		}
		if err := watch.Wait(ctx); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("ready")
	// Output: ready
}
