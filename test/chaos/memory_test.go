package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/zkdocent/docent/zktest"
)

// A memoryCluster is one server in memory, which is also its own network.
type memoryCluster struct{ memory *zktest.Memory }

func newMemoryCluster(t *testing.T) memoryCluster { return memoryCluster{zktest.NewMemory(t)} }

func (c memoryCluster) ConnectString() string { return c.Addr() }

func (c memoryCluster) roles(context.Context) ([]server, error) { return []server{c}, nil }

func (c memoryCluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return c.memory.Dial(ctx, network, address)
}

// link has some latency. Without it no time would pass while a request is on its way, so no
// deadline or fault could fall there.
func (c memoryCluster) link(connect string) (link, error) {
	proxy, latency := c.memory.StartProxy(), time.Duration(1+rand.N(5))*time.Millisecond
	proxy.Delay(latency)
	return link{proxy: proxy, connect: connect, dial: proxy.Dial, latency: latency}, nil
}

// Addr is the name by which a proxy knows the server.
func (memoryCluster) Addr() string { return "memory:2181" }

func (c memoryCluster) Watches(context.Context) (int, error) { return c.memory.Watches(), nil }

// digestMismatches finds none, since a lone server has no other to differ from.
func (memoryCluster) digestMismatches(context.Context) (int, error) { return 0, nil }

func (c memoryCluster) kill(context.Context) (remedy, error) {
	c.memory.Stop()
	return func(context.Context) error { c.memory.Start(); return nil }, nil
}

func (memoryCluster) freeze(context.Context) (remedy, error) { return nil, errors.ErrUnsupported }

func (memoryCluster) isolate(context.Context, zktest.Direction) (remedy, error) {
	return nil, errors.ErrUnsupported
}
