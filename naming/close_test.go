package naming_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

func TestWaitSaysWhatWasClosed(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	r, c := newRegistry(t)
	closed, open := watch(t, r), watch(t, r)
	closed.Close()
	_, err := closed.Wait(ctx)
	require.ErrorIs(t, err, naming.ErrStopped)
	require.NotErrorIs(t, err, client.ErrClosed)

	waiter := testkit.Go(func() (naming.Instance, error) { return open.Wait(ctx) })
	require.NoError(t, c.Close())
	require.ErrorIs(t, waiter.Err(t), client.ErrClosed)
}

func TestReadsThatRaceWithTheClientsClose(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	register(t, naming.New(zktest.Connect(t, connect), base), instance("a"))
	for range 20 {
		c := zktest.Connect(t, connect)
		r := naming.New(c, base)
		calls := map[string]func() error{
			"Watch": func() error {
				s, err := r.Watch(ctx, "B")
				if err == nil {
					defer s.Close()
					_, err = s.Wait(ctx)
				}
				return err
			},
			"Lookup": func() error {
				found, err := r.Lookup(ctx, "B")
				if err == nil && len(found) != 1 {
					return errors.New("the instance is missing")
				}
				return err
			},
			"Group.Watch": func() error {
				roster, err := naming.NewGroup(c, base+"/B").Watch(ctx)
				if err == nil {
					roster.Close()
				}
				return err
			},
			"Transport": func() error {
				transport := naming.NewTransport(r)
				defer transport.Close()
				_, err := fetch(&http.Client{Transport: transport}, http.MethodGet, "http://unknown/", nil)
				if err != nil && !errors.Is(err, naming.ErrNoInstance) {
					return err
				}
				return nil
			},
		}
		running, loops := make(chan struct{}, len(calls)), make(map[string]*testkit.Future[any])
		for name, call := range calls {
			loops[name] = testkit.Go(func() (any, error) {
				err := call()
				running <- struct{}{}
				for err == nil {
					err = call()
				}
				return nil, err
			})
		}
		for range calls {
			testkit.Receive(t, running)
		}
		require.NoError(t, c.Close())
		for name, loop := range loops {
			assert.ErrorIs(t, loop.Err(t), client.ErrClosed, name)
		}
	}
}
