// Stored writes fixtures with the version of Docent that it is built against.
// Its test reads them with today's. See README.md.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

const treeFile, cacheFile = "tree.json", "cache.json"

// What is written, and so what the test expects. A change here would outdate every fixture.
const (
	binary   = "\x00\xff\x01binary"
	document = "name: größe\nworkers: 8\nhosts: [a, b]\n"
	overlay  = "workers: 16\n"
)

var (
	past   = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	future = past.AddDate(200, 0, 0)

	instance = naming.Instance{
		Name: "billing", ID: "one", Address: "10.0.0.7", Port: 8080, TLSPort: 8443,
		Metadata: map[string]string{"zone": "größe"}, Registered: past,
	}
	keys = []string{
		"plain", "", ".", "..", "a/b c", "%2F", "größe", "\x00\xff", "_c_1-lock-0000000001",
		strings.Repeat("k", 128), strings.Repeat("k", 129), strings.Repeat("/", 50),
	}
	queues = map[string][]queue.Option{
		"default":           nil,
		"lock-path":         {queue.WithLockPath("/claims/plain")},
		"priorities":        {queue.WithPriorities()},
		"delays":            {queue.WithDelays()},
		"locked-priorities": {queue.WithPriorities(), queue.WithLockPath("/claims/priorities")},
		"locked-delays":     {queue.WithDelays(), queue.WithLockPath("/claims/delays")},
	}
)

type settings struct {
	Name    string
	Workers int
	Hosts   []string
}

func watchSettings(ctx context.Context, c *client.Client, opts ...configwatch.Option) (*configwatch.Config[settings], error) {
	opts = append(opts, configwatch.WithOverlay("/config/overlay.yml", "/config/absent.yml"))
	return configwatch.Watch[settings](ctx, c, "/config/app.yml", configwatch.YAML, opts...)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: stored DIRECTORY")
	}
	dir := os.Args[1]
	check(os.Mkdir(dir, 0o755)) // which refuses to replace fixtures
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server := must(zktest.StartEnsemble(ctx, 1))
	defer server.Close()
	connect := func() *client.Client { return must(client.Connect(ctx, server.ConnectString()+"/fixtures")) }

	// This client is gone before the dump, and its receipts and claims with it.
	writer := connect()
	writeCounters(ctx, writer)
	for name, opts := range queues {
		writeQueue(ctx, name, queue.New(writer, "/queues/"+name, opts...))
	}
	writeDocuments(ctx, writer, filepath.Join(dir, cacheFile))
	writeSchedule(ctx, writer)
	check(writer.Close())

	owner := connect()
	defer owner.Close()
	must(naming.New(owner, "/services").Register(ctx, instance))
	must(naming.NewGroup(owner, "/group").Join(ctx, "member", []byte(binary)))
	for i, key := range keys {
		must(lock.NewKeyed(owner, "/keyed", key, lock.WithLabel(fmt.Sprint("key ", i))).Acquire(ctx))
	}
	stopWorkers := startWorkers(ctx, owner)
	time.Sleep(reapingTime)
	nodes := must(dump(ctx, owner, "/"))
	stopWorkers()
	check(owner.Close())

	prober := connect()
	defer prober.Close()
	markContainers(ctx, prober, nodes)
	check(os.WriteFile(filepath.Join(dir, treeFile), append(must(json.MarshalIndent(nodes, "", "\t")), '\n'), 0o644))
}

func writeCounters(ctx context.Context, c *client.Client) {
	must(counter.New(c, "/counters/wide").Add(ctx, -1<<40))
	must(counter.New(c, "/counters/narrow", counter.WithInt32()).Add(ctx, -1<<20))
	must(counter.NewIDs(c, "/counters/ids", 100).Next(ctx))

	// The first counter makes /parent a container, and the second stores its value there.
	must(counter.New(c, "/parent/child").Add(ctx, 1))
	must(counter.New(c, "/parent").Add(ctx, 42))
	check(c.DeleteTree(ctx, "/parent/child"))
}

// writeQueue leaves "first" with two attempts, "second" with one and a binary item with
// none, in that order. Where the queue has an order of its own, they are put out of order.
func writeQueue(ctx context.Context, name string, q *queue.Queue) {
	done, first, second, third := []byte("done"), []byte("first"), []byte("second"), []byte(binary)
	switch {
	case strings.HasSuffix(name, "priorities"):
		check(q.PutPriority(ctx, 300, third))
		check(q.Put(ctx, second))
		check(q.PutPriority(ctx, -5, done, first))
	case strings.HasSuffix(name, "delays"):
		check(q.PutAt(ctx, future, []byte("not due")))
		check(q.PutAt(ctx, past.Add(time.Hour), third))
		check(q.PutAt(ctx, past.Add(time.Minute), second))
		check(q.PutAt(ctx, past, done, first))
	default:
		check(q.Put(ctx, done, first, second, third))
	}
	check(must(q.Take(ctx)).Ack(ctx))
	check(must(q.Take(ctx)).Nack())
	// These two claims end with the session, as after a crash.
	must(q.Take(ctx))
	must(q.Take(ctx))
}

func writeDocuments(ctx context.Context, c *client.Client, cache string) {
	check(configwatch.Publish(ctx, c, "/config/app.yml", []byte("name: old\n")))
	check(configwatch.Publish(ctx, c, "/config/app.yml", []byte(document)))
	check(configwatch.Publish(ctx, c, "/config/overlay.yml", []byte(overlay)))
	config := must(watchSettings(ctx, c, configwatch.WithCacheFile(cache)))
	config.Close()
	check(config.Status().CacheErr)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
