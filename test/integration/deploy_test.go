//go:build zookeeper && peers

package integration

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// firstWithJobs is the first release that has schedules and shards.
const firstWithJobs = "3ba06ca"

func buildOldReplica(t *testing.T) (program string) {
	dir := t.TempDir()
	script := `git -C ../.. archive "$1" | tar -xf - -C "$2" && cp -R testdata/replica "$2" && GOWORK=off go -C "$2" build -o old ./replica`
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", firstWithJobs, dir).CombinedOutput()
	require.NoError(t, err, "this needs a clone with its history: %s", out)
	return filepath.Join(dir, "old")
}

// startOldReplica returns the due time of the replica's first run, and a function that stops it.
func startOldReplica(t *testing.T, program, connect string) (firstRun <-chan string, stop func()) {
	cmd := exec.CommandContext(t.Context(), program, connect)
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	runs := make(chan string, 1)
	reading := testkit.Go(func() (any, error) {
		lines := bufio.NewScanner(output)
		for n := 0; lines.Scan(); n++ {
			if n == 0 {
				runs <- lines.Text()
			}
		}
		return nil, lines.Err()
	})
	return runs, func() { require.NoError(t, errors.Join(input.Close(), reading.Err(t), cmd.Wait())) }
}

func awaitShards(t *testing.T, c *client.Client, want map[string]int) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		status, err := shard.Read(t.Context(), c, "/shards")
		require.NoError(collect, err)
		shares := make(map[string]int)
		for _, p := range status.Shards {
			shares[p.Owner]++
		}
		assert.Equal(collect, want, shares)
	})
}

func TestOldAndNewJobsRunSideBySideThroughADeploy(t *testing.T) {
	t.Parallel()
	program := buildOldReplica(t)
	connect := zktest.Chroot(t)
	c := zktest.Connect(t, connect, client.WithLogger(nil))
	oldRun, stopOld := startOldReplica(t, program, connect)
	testkit.Receive(t, oldRun)
	awaitShards(t, c, map[string]int{"old": 4})

	// The new process fails all its work, so that it writes all that is new.
	ctx, stopNew := context.WithCancel(t.Context())
	defer stopNew()
	replica := testkit.Go(func() (any, error) {
		s := schedule.New(c, "/schedule", schedule.Every(100*time.Millisecond))
		return nil, s.Run(ctx, func(context.Context, schedule.Run) error { return os.ErrInvalid })
	})
	worker := testkit.Go(func() (any, error) {
		return nil, shard.New(c, "/shards", 4, "new").Run(ctx, func(ctx context.Context, s shard.Shard) error {
			return errors.Join(s.Save(ctx, nil), os.ErrInvalid)
		})
	})
	awaitShards(t, c, map[string]int{"old": 2, "new": 2})

	// Orders outlast an old leader and an old assigner, and the new ones carry them out.
	require.NoError(t, schedule.Trigger(ctx, c, "/schedule"))
	require.NoError(t, shard.Drain(ctx, c, "/shards", "old"))
	stopOld()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		status, err := schedule.ReadStatus(ctx, c, "/schedule")
		require.NoError(collect, err)
		assert.Equal(collect, schedule.GaveUp, status.LastTriggered.Outcome)
		assert.Positive(collect, status.Skipped.Count)
	})
	awaitShards(t, c, map[string]int{"new": 4})
	oldRun, stopOld = startOldReplica(t, program, connect)
	testkit.AwaitChildren(t, c, "/shards/workers", 2)
	require.NoError(t, shard.Undrain(ctx, c, "/shards", "old"))
	awaitShards(t, c, map[string]int{"old": 2, "new": 2})

	// The deploy is rolled back.
	stopNew()
	require.ErrorIs(t, replica.Err(t), context.Canceled)
	require.ErrorIs(t, worker.Err(t), context.Canceled)
	testkit.Receive(t, oldRun)
	awaitShards(t, c, map[string]int{"old": 4})
	stopOld()
}
