// App is a user's program: it takes a lock with the library and contrib.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/zkdocent/docent/client"
	_ "github.com/zkdocent/docent/contrib/grpcresolver"
	"github.com/zkdocent/docent/contrib/oteldocent"
	"github.com/zkdocent/docent/lock"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := client.Connect(ctx, os.Args[1], client.WithHook(oteldocent.NewHook()))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	err = lock.New(c, "/lock").Do(ctx, func(context.Context) error {
		_, err := fmt.Println("locked")
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
