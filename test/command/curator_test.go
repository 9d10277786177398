//go:build (linux || darwin) && peers

// Package command tests the docent command beside real Curator.
package command

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLockBesideCurator(t *testing.T) {
	program := filepath.Join(t.TempDir(), "docent")
	output, err := exec.Command("go", "build", "-race", "-o", program, "../../cmd/docent").CombinedOutput()
	require.NoError(t, err, "%s", output)

	connect := zktest.Chroot(t)
	java := curatortest.Start(t, connect, "../integration/testdata/MutexPeer.java")
	docent := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(testkit.Context(t), program, append([]string{"--quiet"}, args...)...)
		cmd.Env = []string{
			"GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH"),
			"DOCENT_SERVERS=" + connect, "DOCENT_TIMEOUT=" + testkit.Patience.String(),
		}
		return cmd
	}
	run := func(flags ...string) *exec.Cmd {
		return docent(append(append([]string{"lock", "run", "/lock"}, flags...), "--", "sh", "-c", "echo held; cat")...)
	}

	for _, flags := range [][]string{nil, {"--shared"}} {
		holder := run(flags...)
		stdin, err := holder.StdinPipe()
		require.NoError(t, err)
		stdout, err := holder.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, holder.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "false", java.Call(t, "acquire 100"))
		stdin.Close()
		require.Equal(t, "true", java.Call(t, "acquire 60000"))
		require.NoError(t, holder.Wait())

		const exitBusy = 75
		var exit *exec.ExitError
		output, err := run(append(flags, "-w", "0")...).Output()
		require.ErrorAs(t, err, &exit)
		assert.Equal(t, exitBusy, exit.ExitCode())
		assert.Empty(t, output)
		assert.Regexp(t, `^docent: [^\pC]+\n$`, string(exit.Stderr))

		var contenders []struct {
			Holds, Revoked bool
			Mode, Host     string
		}
		output, err = docent("lock", "show", "/lock", "--json").Output()
		require.NoError(t, err)
		assert.NotRegexp(t, `[^\PC\n]`, string(output), "it has control characters")
		require.NoError(t, json.Unmarshal(output, &contenders))
		require.Len(t, contenders, 1)
		assert.True(t, contenders[0].Holds)
		assert.False(t, contenders[0].Revoked)
		assert.Equal(t, "exclusive", contenders[0].Mode)
		assert.NotEmpty(t, contenders[0].Host)

		var locks []struct {
			Path, Kind string
			Holders    []struct{ Host string }
		}
		output, err = docent("lock", "list", "--json").Output()
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(output, &locks))
		require.Len(t, locks, 1)
		assert.Equal(t, []string{"/lock", "mutex", contenders[0].Host}, []string{locks[0].Path, locks[0].Kind, locks[0].Holders[0].Host})
		java.Call(t, "release")
	}
}
