package integration

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

// A hangUpCase is a call that goes on until wake is called, if it has one. From then on the
// connections of its client break under its requests.
type hangUpCase struct {
	call  func(context.Context, *client.Client) error
	wake  func(context.Context, *client.Client) error
	under zktest.Match
}

func putOne(ctx context.Context, c *client.Client) error {
	return queue.New(c, "/q").Put(ctx, []byte("job"))
}

func resendCreate(ctx context.Context, c *client.Client) error {
	_, err := recipes.Resend(ctx, func() error {
		_, err := c.Create(ctx, "/n", nil)
		return err
	})
	return err
}

func consumeOne(ctx context.Context, c *client.Client) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err := queue.New(c, "/q").Consume(ctx, func(context.Context, *queue.Item) error {
		stop()
		return nil
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func takeOne(ctx context.Context, c *client.Client) error {
	_, err := queue.New(c, "/q").Take(ctx)
	return err
}

var patientCalls = map[string]hangUpCase{
	"Consume's claim": {consumeOne, putOne, zktest.AnyWrite},
	"Consume's read":  {consumeOne, putOne, zktest.Is(zktest.OpGet, zktest.OpMultiRead)},
	"a waiting Take":  {takeOne, putOne, zktest.AnyWrite},
	"Enter": {
		call:  func(ctx context.Context, c *client.Client) error { return barrier.NewDouble(c, "/b", 1).Enter(ctx) },
		under: zktest.Is(zktest.OpMulti),
	},
	"a patient Resend": {
		call:  func(ctx context.Context, c *client.Client) error { return resendCreate(ctx, c.Patient()) },
		under: zktest.AnyWrite,
	},
	"a patient counter": {
		call: func(ctx context.Context, c *client.Client) error {
			_, err := counter.NewIDs(c.Patient(), "/c", 1).Next(ctx)
			return err
		},
		under: func(r zktest.Request) bool { return zktest.AnyWrite(r) && r.Path == "/c" },
	},
	"Until": {
		call: func(ctx context.Context, c *client.Client) error {
			return recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
				exists, _, watch, err := c.ExistsW(ctx, "/n")
				if exists {
					watch.Stop()
					return nil, nil
				}
				return []*client.Watch{watch}, err
			})
		},
		wake:  resendCreate,
		under: zktest.Is(zktest.OpExists),
	},
}

// run breaks twenty connections in a row, and returns the call's error.
func (h hangUpCase) run(t *testing.T) error {
	server := zktest.NewMemory(t)
	proxy := server.NewProxy(t)
	c := proxy.Connect(t, client.WithLogger(nil))
	ctx := testkit.Timeout(t, time.Hour)
	result := make(chan error)
	start := func() { go func() { result <- h.call(ctx, c) }() }
	if h.wake != nil {
		start()
		time.Sleep(time.Minute)
	}
	var last <-chan struct{}
	for range 20 {
		last = proxy.DropRequest(h.under)
	}
	if h.wake != nil {
		require.NoError(t, h.wake(ctx, server.Connect(t)))
	} else {
		start()
	}
	err := <-result
	if err == nil {
		testkit.Receive(t, last)
	}
	return err
}

func TestPatientCallsOutlastAnyNumberOfHangUps(t *testing.T) {
	t.Parallel()
	for name, test := range patientCalls {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { assert.NoError(t, test.run(t)) })
		})
	}
}

func TestOtherCallsGiveUpOnARequestThatEndsEveryConnection(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(context.Context, *client.Client) error{
		"Resend": resendCreate,
		"Put":    putOne,
		"a lock's first ticket": func(ctx context.Context, c *client.Client) error {
			_, err := lock.New(c, "/x").Acquire(ctx)
			return err
		},
		"a semaphore's first ticket": func(ctx context.Context, c *client.Client) error {
			_, err := lock.NewSemaphore(c, "/x", 1).Acquire(ctx)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				assert.ErrorIs(t, hangUpCase{call: call, under: zktest.AnyWrite}.run(t), client.ErrServerHungUp)
			})
		})
	}
}
