package client_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// The server never reaps a container that has had no child.
func TestRefusedCreateLeavesNoParent(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	invalid := client.WithNodeACL(client.ACL{Perms: client.PermAll, Scheme: "no such scheme"})
	for _, parents := range []client.CreateOption{client.WithContainerParents(), client.WithParents()} {
		for _, path := range []string{"/a/node", "/a/b/c/node"} {
			_, err := rig.Client.Create(t.Context(), path, nil, parents, invalid)
			require.ErrorIs(t, err, client.ErrInvalidACL)
			assert.Zero(t, stat(t, rig.Direct, "/").NumChildren)
		}
	}

	readOnly := testkit.NewRig(t, client.WithACL(client.WorldACL(client.PermRead)))
	_, err := readOnly.Client.Create(t.Context(), "/a/node", nil, client.WithContainerParents())
	require.ErrorIs(t, err, client.ErrNoAuth)
	assert.Zero(t, stat(t, readOnly.Direct, "/").NumChildren)
}

func TestCallersWhoShareMissingParentsAllSucceed(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	var callers sync.WaitGroup
	for i := range 64 {
		callers.Go(func() {
			path := fmt.Sprintf("/a/b/%d/%d/%d", i%2, i%4, i)
			created, err := rig.Client.Create(t.Context(), path, nil, client.WithContainerParents())
			assert.NoError(t, err)
			assert.Equal(t, path, created)
		})
	}
	callers.Wait()
}

func TestDeepPathTakesThreeWrites(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	create(t, rig.Client, "/a/a", client.WithParents())
	rig.Proxy.Reset()
	create(t, rig.Client, strings.Repeat("/a", 200), client.WithParents())
	assert.Equal(t, 3, testkit.Count(rig.Proxy, zktest.AnyWrite))
}
