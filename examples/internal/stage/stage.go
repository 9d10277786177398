// Package stage gives an example program a ZooKeeper tree to play on.
package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

const timeLimit = 30 * time.Second

// A Story is an example. It is given a connect string and a place to print.
type Story func(ctx context.Context, servers string, out io.Writer) error

// Main runs story under a chroot of its own, which it deletes afterwards: on the
// servers that the flag -servers names, or else on one in memory.
func Main(story Story) {
	servers := flag.String("servers", "", "connect string of your own servers")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	err := play(ctx, story, *servers, os.Stdout)
	cancel()
	if err != nil {
		log.Fatal(err)
	}
}

// Rehearse is Main for a test, and returns what story has printed.
func Rehearse(t testing.TB, story Story) string {
	t.Helper()
	servers := zktest.Chroot(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*timeLimit) // tests share the machine
	defer cancel()
	var out strings.Builder
	if err := play(ctx, story, servers, &out); err != nil {
		t.Fatalf("%v, after it printed:\n%s", err, &out)
	}
	return out.String()
}

func play(ctx context.Context, story Story, servers string, out io.Writer) error {
	if servers == "" {
		server := zktest.StartMemory()
		defer server.Close()
		servers = server.ConnectString()
	}
	servers = strings.TrimSuffix(servers, "/") + "/docent-example-" + rand.Text()[:8]
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()
	err = story(ctx, servers, out)
	cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeLimit) // the story may have run out of time
	defer cancel()
	return errors.Join(err, c.DeleteTree(cleaning, "/"))
}
