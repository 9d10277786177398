package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A plantedBug is one edit to the library, and the complaint with which the simulation must answer it.
type plantedBug struct{ name, file, right, wrong, complaint string }

var plantedBugs = []plantedBug{
	{
		"the lease is too long", "internal/session/lease.go",
		"l.heard.Add(l.timeout - wire.LeaseMargin(l.timeout))", "l.heard.Add(l.timeout*3/2 - wire.LeaseMargin(l.timeout))",
		"history illegal|claimed twice at once",
	},
	{
		"the lease is renewed too late", "internal/session/lease.go",
		"l.heard.Add(l.timeout/2 + l.timeout/50)", "l.heard.Add(l.timeout * 3 / 4)",
		"lost where G2 says that it lasts",
	},
	{
		"a receipt is not heeded", "internal/owned/receipt.go",
		"if string(found.Data) != applied {", "if true {",
		"history illegal|put twice|though its put failed|nobody acknowledged it",
	},
	{
		"a release is not repeated", "internal/owned/release.go",
		"done := over(err)", "done := true",
		"no progress after healing|znodes are left",
	},
	{
		"nobody looks for orphans", "internal/owned/adopt.go",
		"if n.adoptPatiently() {", "if false {",
		"no progress after healing|znodes are left",
	},
	{
		"a reader does not wait for a writer", "internal/blocks/znodes/rule.go",
		"func(t Ticket) bool { return r.IsShared(t.Kind) }", "func(Ticket) bool { return true }",
		"history illegal",
	},
	{
		"a mirror does not remove its watch", "internal/blocks/mirror/copier.go",
		"w.Stop()", "_ = w",
		"watches are left",
	},
	{
		"one worker gets all the odd shards", "shard/plan.go",
		"if rank < total%len(ids) {\n\t\t\treturn total/len(ids) + 1", "if rank == 0 {\n\t\t\treturn total/len(ids) + total%len(ids)",
		"no progress after healing.*shards",
	},
	{
		"a late schedule skips to the present", "schedule/record.go",
		"spec.Next(r.Next).UTC()", "spec.Next(now).UTC()",
		"a period was missed",
	},
}

// overlay returns a file for go's -overlay, which leaves the source as it is.
func (b plantedBug) overlay(t *testing.T) string {
	t.Helper()
	original, err := filepath.Abs(filepath.Join("..", "..", b.file))
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), b.right), "%s has changed, so plant this bug anew", b.file)

	dir := t.TempDir()
	edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: edited}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(string(source), b.right, b.wrong, 1)), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	return overlay
}

func TestEachBugCanBePlanted(t *testing.T) {
	t.Parallel()
	for _, bug := range plantedBugs {
		require.FileExists(t, bug.overlay(t))
	}
}
