//go:build install

// Package install follows the manual, as a user outside this repository does.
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

func TestInstall(t *testing.T) {
	// The user's module cache is only read, as a proxy, which saves downloading the dependencies again.
	proxies := downloads(t) + "," + run(t, ".", "go", "env", "GOPROXY")
	t.Setenv("GOWORK", "off")
	// The first lets the test delete the modules, and the second lets the next run reuse their builds.
	t.Setenv("GOFLAGS", "-modcacherw -trimpath")

	newUser(t, proxies)
	redirectGit(t)
	t.Run("from a git URL", takeALock)
	t.Run("the README's program", runReadme)
	t.Run("the tutorial", followTutorial)

	// Go has packed what it fetched into zips, as a proxy would serve them.
	newUser(t, downloads(t)+","+proxies)
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GOVCS", "*:off")
	t.Run("from module zips", takeALock)
}

// newUser makes git and Go write everything to an empty directory.
func newUser(t *testing.T, proxies string) {
	home := t.TempDir()
	t.Setenv("GOPROXY", proxies)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "gitconfig"))
	t.Setenv("GOPATH", home)
	t.Setenv("GOMODCACHE", filepath.Join(home, "modules"))
	t.Setenv("GOBIN", filepath.Join(home, "bin"))
}

// redirectGit does what docs/install.md says, for a copy of the checkout's HEAD.
func redirectGit(t *testing.T) {
	// Go installs the default branch, and the checkout's HEAD may be on no branch.
	repository := filepath.Join(t.TempDir(), "docent.git")
	run(t, ".", "git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
	run(t, "../..", "git", "--git-dir", repository, "fetch", "--quiet", "--no-tags", ".", "HEAD:main")

	// "git config --global" would write the user's own file if git were too old to know GIT_CONFIG_GLOBAL.
	run(t, ".", "git", "config", "--file", os.Getenv("GIT_CONFIG_GLOBAL"), "url."+fileURL(repository)+".insteadOf", "https://"+library)
	t.Setenv("GOPRIVATE", library)
}

func takeALock(t *testing.T) {
	app := newModule(t)
	require.NoError(t, os.CopyFS(app, os.DirFS("testdata/app")))
	run(t, app, "go", "get", library+"/contrib") // first, so that it brings the library that it pins
	run(t, app, "go", "mod", "tidy")
	connect := zktest.Chroot(t)
	assert.Equal(t, "locked", run(t, app, "go", "run", ".", connect))

	run(t, app, "go", "get", library+"@latest")
	assert.Equal(t, "locked", run(t, app, "go", "run", ".", connect))

	assert.Equal(t, "locked", run(t, app, installCommand(t), "--servers", connect, "lock", "run", "/lock", "--", "echo", "locked"))
}

func newModule(t *testing.T) (dir string) {
	dir = t.TempDir()
	run(t, dir, "go", "mod", "init", "example.com/app")
	return dir
}

func installCommand(t *testing.T) (program string) {
	run(t, t.TempDir(), "go", "install", library+"/cmd/docent@latest")
	return filepath.Join(os.Getenv("GOBIN"), "docent")
}

// downloads returns the present module cache as a proxy.
func downloads(t *testing.T) string {
	return fileURL(filepath.Join(run(t, ".", "go", "env", "GOMODCACHE"), "cache", "download"))
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func command(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	return cmd
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := command(t, dir, program, args...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, output)
	return strings.TrimSpace(string(output))
}
