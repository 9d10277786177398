package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/examples/internal/stage"

	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEveryJobIsDoneOrBuried(t *testing.T) {
	out := stage.Rehearse(t, run)
	assert.ElementsMatch(t, []string{
		"1 squared is 1", "3 squared is 9", "4 squared is 16", "5 squared is 25",
		`attempt 1 at "two" fails`, `attempt 2 at "two" fails`, `attempt 3 at "two" fails`,
		`dead letter: "two"`,
	}, strings.Split(strings.TrimSpace(out), "\n"))
}
