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
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

// A Story is an example. It is given a connect string and a place to print.
type Story func(ctx context.Context, servers string, out io.Writer) error

// Main runs story under a chroot of its own, which it deletes afterwards: on the
// servers that the flag -servers names, or else on one that it starts.
func Main(story Story) {
	servers := flag.String("servers", "", "connect string of your own servers")
	flag.Parse()
	if err := play(story, *servers); err != nil {
		log.Fatal(err)
	}
}

func play(story Story, servers string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if servers == "" {
		ensemble, err := zktest.StartEnsemble(ctx, 1)
		if err != nil {
			return err
		}
		defer ensemble.Close()
		servers = ensemble.ConnectString()
	}
	servers = strings.TrimSuffix(servers, "/") + "/docent-example-" + rand.Text()[:8]
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()
	return errors.Join(story(ctx, servers, os.Stdout), c.DeleteTree(ctx, "/"))
}
