package lock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/lock"
)

func ExampleMutex_Do() {
	c, done := testkit.ExampleClient() // from client.Connect
	defer done()

	m := lock.New(c, "/locks/well")
	err := m.Do(context.Background(), func(ctx context.Context) error {
		fmt.Println("drawing water") // ctx ends if the lock is lost
		return m.Do(ctx, func(context.Context) error {
			fmt.Println("re-entered")
			return nil
		})
	}, lock.WithMaxWait(time.Minute))
	fmt.Println(err)
	// Output:
	// drawing water
	// re-entered
	// <nil>
}

func ExampleMutex_TryAcquire() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

	m := lock.New(c, "/locks/backup", lock.WithLabel("nightly backup"))
	hold, err := m.Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	// ctx does not descend from the hold, so this is another contender.
	if _, err := m.TryAcquire(ctx); errors.Is(err, lock.ErrHeld) {
		contenders, err := m.Contenders(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("held by", contenders[0].Label)
	}
	// Output: held by nightly backup
}

// A guarded write cannot commit after the lock is gone, however long the
// process was paused.
func Example_guard() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

	hold, err := lock.New(c, "/locks/ledger").Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	_, err = c.Multi(ctx, hold.Guard(), client.CreateOp("/entry-1", nil))
	fmt.Println(err)

	hold.Release()
	_, err = c.Multi(ctx, hold.Guard(), client.CreateOp("/entry-2", nil))
	fmt.Println(errors.Is(err, lock.ErrLost))
	// Output:
	// <nil>
	// true
}

func ExampleNewKeyed() {
	c, done := testkit.ExampleClient()
	defer done()

	fmt.Println(lock.NewKeyed(c, "/locks/users", "ann/../b@example.com").Path())
	// Output: /locks/users/ann%2F..%2Fb%40example.com
}

func ExampleSemaphore() {
	c, done := testkit.ExampleClient()
	defer done()

	s := lock.NewSemaphore(c, "/pools/encoders", 2)
	for range 3 {
		hold, err := s.TryAcquire(context.Background())
		if err != nil {
			fmt.Println(err)
			return
		}
		defer hold.Release()
		fmt.Println("encoding")
	}
	// Output:
	// encoding
	// encoding
	// acquire "/pools/encoders": held by another
}

func ExampleMulti() {
	c, done := testkit.ExampleClient()
	defer done()

	m := lock.NewMulti(c, []string{"/accounts/bob", "/accounts/ann"})
	err := m.Do(context.Background(), func(ctx context.Context) error {
		hold := m.HoldFrom(ctx)
		fmt.Println(len(hold.Tokens()), "tokens")
		_, err := c.Multi(ctx, hold.Guard(), client.CreateOp("/transfer-1", nil))
		return err
	})
	fmt.Println(err)
	// Output:
	// 2 tokens
	// <nil>
}

func ExampleRevoke() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

	hold, err := lock.New(c, "/locks/index", lock.WithLabel("reindexer")).Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	asked, err := lock.Revoke(ctx, c, "/locks/index") // from any process
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("asked", asked[0].Label)

	select {
	case <-hold.Revoked():
		fmt.Println("letting go")
	case <-hold.Context().Done():
		fmt.Println("lost")
	}
	// Output:
	// asked reindexer
	// letting go
}
