package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStory(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(testkit.Context(t), zktest.Chroot(t), &out))
	assert.Equal(t, `A starts; B has 0 instances
A has found b1
http://B/ is answered by [b1]
b2 starts
http://B/ is answered by [b1 b2]
b1 stops
http://B/ is answered by [b2]
`, out.String())
}
