package testkit

import (
	"context"
	"crypto/rand"
	"log"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

// ExampleServers returns the connect string of a fresh tree, and a function
// that deletes the tree.
func ExampleServers() (connect string, cleanUp func()) {
	servers, err := zktest.SharedServers()
	if err != nil {
		log.Fatal(err)
	}
	connect = servers + "/example-" + rand.Text()[:8]
	return connect, func() {
		c := mustConnect(connect)
		defer c.Close()
		if err := c.DeleteTree(context.Background(), "/"); err != nil {
			log.Print(err)
		}
	}
}

// ExampleClient returns a client on a fresh tree, and a function that closes it
// and deletes the tree.
func ExampleClient() (*client.Client, func()) {
	connect, cleanUp := ExampleServers()
	c := mustConnect(connect)
	return c, func() {
		_ = c.Close()
		cleanUp()
	}
}

func mustConnect(connect string) *client.Client {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	c, err := client.Connect(ctx, connect)
	cancel()
	if err != nil {
		log.Fatal(err)
	}
	return c
}
