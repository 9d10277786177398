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

func TestEveryJobIsDoneOrBuried(t *testing.T) {
	var out testkit.Log
	require.NoError(t, run(testkit.Context(t), zktest.Chroot(t), &out))
	assert.ElementsMatch(t, []string{
		"1 squared is 1", "3 squared is 9", "4 squared is 16", "5 squared is 25",
		`attempt 1 at "two" fails`, `attempt 2 at "two" fails`, `attempt 3 at "two" fails`,
		`dead letter: "two"`,
	}, strings.Split(strings.TrimSpace(out.String()), "\n"))
}
