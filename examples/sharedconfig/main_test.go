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
	for _, line := range []string{
		"B starts with {LogLevel:info Database:{Host:db1 Pool:10}}",
		"A now has {LogLevel:info Database:{Host:db2 Pool:50}}",
		"B now has {LogLevel:info Database:{Host:db2 Pool:10}}",
		"C now has {LogLevel:info Database:{Host:db2 Pool:10}}",
		`C keeps {LogLevel:info Database:{Host:db2 Pool:10}}: invalid configuration "/config/common.yml", line 2`,
	} {
		assert.Contains(t, out.String(), line)
	}
}
