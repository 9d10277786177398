//go:build install

// Package install follows docs/install.md, as a user outside this repository does.
package install

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest"
)

const library = "github.com/zkdocent/docent"

func TestInstallFromAGitURLAndTakeALock(t *testing.T) {
	scratch := t.TempDir()
	repository, app := filepath.Join(scratch, "docent.git"), filepath.Join(scratch, "app")
	require.NoError(t, os.CopyFS(app, os.DirFS("testdata/app")))
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = app, t.Output()
		output, err := cmd.Output()
		require.NoError(t, err, cmd)
		return strings.TrimSpace(string(output))
	}

	// Go installs the default branch, and the checkout's HEAD may be on no branch.
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	run("git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
	run("git", "--git-dir", repository, "fetch", "--quiet", "--no-tags", checkout, "HEAD:main")

	// Everything that git and Go write goes to the scratch directory. The user's module
	// cache is only read, as a proxy, which saves downloading the dependencies again.
	downloads := fileURL(filepath.Join(run("go", "env", "GOMODCACHE"), "cache", "download"))
	t.Setenv("GOPROXY", downloads+","+run("go", "env", "GOPROXY"))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(scratch, "gitconfig"))
	t.Setenv("GOPATH", scratch)
	t.Setenv("GOMODCACHE", filepath.Join(scratch, "modules"))
	t.Setenv("GOBIN", filepath.Join(scratch, "bin"))
	t.Setenv("GOWORK", "off")
	// The first lets the test delete the modules, and the second lets the next run reuse their builds.
	t.Setenv("GOFLAGS", "-modcacherw -trimpath")

	// "git config --global" would write the user's own file if git were too old to know GIT_CONFIG_GLOBAL.
	run("git", "config", "--file", os.Getenv("GIT_CONFIG_GLOBAL"), "url."+fileURL(repository)+".insteadOf", "https://"+library)
	t.Setenv("GOPRIVATE", library)
	run("go", "mod", "init", "example.com/app")
	run("go", "get", library+"/contrib") // first, so that it brings the library that it pins
	run("go", "mod", "tidy")
	connect := zktest.Chroot(t)
	assert.Equal(t, "locked", run("go", "run", ".", connect))

	run("go", "get", library+"@latest")
	assert.Equal(t, "locked", run("go", "run", ".", connect))

	run("go", "install", library+"/cmd/docent@latest")
	docent := filepath.Join(os.Getenv("GOBIN"), "docent")
	assert.Equal(t, "locked", run(docent, "--servers", connect, "lock", "run", "/lock", "--", "echo", "locked"))
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
