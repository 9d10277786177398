package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestWhoAmINamesEachIdentity(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t), client.WithDigestAuth("ada", "secret"))
	identities, err := c.WhoAmI(testkit.Context(t))
	require.NoError(t, err)
	require.Len(t, identities, 2) // the other is its address
	assert.Contains(t, identities, client.Identity{Scheme: "digest", ID: "ada"})
}

func TestWhoAmISparesAnOldServerTheQuestion(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t, testkit.OldServer)
	_, err := rig.Client.WhoAmI(testkit.Context(t))
	require.ErrorIs(t, err, client.ErrUnsupported)
	assert.Empty(t, rig.Proxy.Requests())
}
