package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/examples/internal/stage"

	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestStory(t *testing.T) {
	out := stage.Rehearse(t, run)
	for _, line := range []string{
		"B starts with {LogLevel:info Database:{Host:db1 Pool:10}}",
		"A now has {LogLevel:info Database:{Host:db2 Pool:50}}",
		"B now has {LogLevel:info Database:{Host:db2 Pool:10}}",
		"C now has {LogLevel:info Database:{Host:db2 Pool:10}}",
		`A keeps {LogLevel:info Database:{Host:db2 Pool:50}}: invalid configuration`,
		`B keeps {LogLevel:info Database:{Host:db2 Pool:10}}: invalid configuration`,
		`C keeps {LogLevel:info Database:{Host:db2 Pool:10}}: invalid configuration "/config/common.yml", line 2`,
	} {
		assert.Contains(t, out, line)
	}
}
