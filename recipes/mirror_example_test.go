package recipes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/recipes"
)

// One process keeps a node, and another follows it.
func ExampleMirror() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

	worker, err := recipes.NewPresence(c, "/workers/ada", []byte("idle"))
	if err != nil {
		log.Fatal(err)
	}
	defer worker.Close()
	mirror, err := recipes.NewMirror(c, recipes.ScopeNode, "/workers/ada")
	if err != nil {
		log.Fatal(err)
	}
	defer mirror.Close()

	for update := range mirror.Updates(ctx) {
		for _, change := range update.Changes {
			fmt.Println(change.Kind, change.Path, string(change.New.Data))
			if change.Kind == recipes.NodeUpdated {
				return
			}
			if err := worker.Set(ctx, []byte("busy")); err != nil {
				log.Fatal(err)
			}
		}
	}
	// Output:
	// added /workers/ada idle
	// updated /workers/ada busy
}
