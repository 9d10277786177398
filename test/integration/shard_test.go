//go:build linux || darwin

package integration

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

const (
	shardWorkerVariable = "TEST_AS_SHARD_WORKER"
	shardCount          = 12
)

// The test binary is also the worker, so the race detector sees both.
func init() {
	if os.Getenv(shardWorkerVariable) != "" {
		log.Fatal(runShardWorker(os.Args[1], os.Args[2], os.Args[3]))
	}
}

// runShardWorker prints each start and stop. It ends with its standard input, and so with the test.
func runShardWorker(connect, id, gracePeriod string) error {
	go func() {
		_, err := os.Stdin.Read(make([]byte, 1))
		log.Fatal(err)
	}()
	grace, err := time.ParseDuration(gracePeriod)
	if err != nil {
		return err
	}
	c, err := client.New(connect, client.WithSessionTimeout(4*time.Second))
	if err != nil {
		return err
	}
	return shard.New(c, "/shards", shardCount, id, shard.WithGrace(grace)).Run(context.Background(), func(ctx context.Context, s shard.Shard) error {
		fmt.Println("start", id, s.Index, s.Token)
		<-ctx.Done()
		fmt.Println("stop", id, s.Index, s.Token)
		return nil
	})
}

// shardProcesses append to one journal, which so has their events in the order that they happened.
type shardProcesses struct {
	t       *testing.T
	connect string
	journal *os.File
}

func (p shardProcesses) start(id string, grace time.Duration) (kill func()) {
	program, err := os.Executable()
	require.NoError(p.t, err)
	cmd := exec.Command(program, p.connect, id, grace.String())
	cmd.Env = append(os.Environ(), shardWorkerVariable+"=1", "GORACE=halt_on_error=1")
	cmd.Stdout, cmd.Stderr = p.journal, p.t.Output()
	_, err = cmd.StdinPipe()
	require.NoError(p.t, err)
	require.NoError(p.t, cmd.Start())
	p.t.Cleanup(func() {
		_ = cmd.Process.Kill() // the test may have killed it
		_ = cmd.Wait()
	})
	return func() {
		require.NoError(p.t, cmd.Process.Kill())
		require.EqualError(p.t, cmd.Wait(), "signal: killed")
		fmt.Fprintln(p.journal, "killed", id, 0, 0)
	}
}

// settle waits until the workers have even shares. It fails if the journal shows an overlap, or
// a token that has not risen. It returns the owners, and how many functions have ever started.
func (p shardProcesses) settle(ids ...string) (owners [shardCount]string, starts int) {
	p.t.Helper()
	testkit.Eventually(p.t, func(collect *assert.CollectT) {
		text, err := os.ReadFile(p.journal.Name())
		require.NoError(collect, err)
		var tokens [shardCount]int64
		owners, starts = [shardCount]string{}, 0
		for line := range strings.Lines(string(text)) {
			var (
				event, id string
				index     int
				token     int64
			)
			_, err := fmt.Sscanln(line, &event, &id, &index, &token)
			require.NoError(collect, err)
			switch event {
			case "start":
				require.Empty(collect, owners[index], line)
				require.Greater(collect, token, tokens[index], line)
				owners[index], tokens[index] = id, token
				starts++
			case "stop":
				owners[index] = ""
			case "killed":
				for i, owner := range owners {
					if owner == id {
						owners[i] = ""
					}
				}
			}
		}
		assert.ElementsMatch(collect, slices.Repeat(ids, shardCount/len(ids)), owners)
	})
	return owners, starts
}

func TestShardsOutliveProcessesThatAreKilled(t *testing.T) {
	t.Parallel()
	journal, err := os.OpenFile(filepath.Join(t.TempDir(), "journal"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer journal.Close()
	p := shardProcesses{t, zktest.Chroot(t), journal}
	killAssigner := p.start("assigner", 0)
	p.settle("assigner")
	killRestarter := p.start("restarter", time.Hour)
	p.start("steady", 0)
	before, starts := p.settle("assigner", "restarter", "steady")

	killRestarter()
	p.start("restarter", time.Hour) // while the old session lives on
	after, afterRestart := p.settle("assigner", "restarter", "steady")
	assert.Equal(t, before, after)
	assert.Equal(t, 4, afterRestart-starts)

	killAssigner()
	_, afterCrash := p.settle("restarter", "steady")
	assert.Equal(t, 4, afterCrash-afterRestart)
}
