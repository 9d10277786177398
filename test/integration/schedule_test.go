package integration

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

// runOnePeriod is a replica until its job has succeeded once.
func runOnePeriod(ctx context.Context, c *client.Client, path string) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var due time.Time
	s := schedule.New(c, path, schedule.Every(time.Millisecond))
	err := s.Run(running, func(_ context.Context, r schedule.Run) error {
		due = r.Due
		stop()
		return nil
	})
	if due.IsZero() {
		return err
	}
	status, err := s.Status(ctx)
	if err == nil && !status.LastSuccess.Equal(due) {
		err = fmt.Errorf("the run of %v was recorded as %+v", due, status.Last)
	}
	return err
}

const (
	replicaServers = "TEST_SCHEDULE_REPLICA_OF"
	replicaPeriod  = 100 * time.Millisecond
)

// The test binary is also the replica that gets killed.
func init() {
	if servers := os.Getenv(replicaServers); servers != "" {
		fmt.Fprintln(os.Stderr, "replica:", beReplica(servers))
		os.Exit(1)
	}
}

// beReplica prints each run, which lasts until a line comes on standard input. It ends when that is closed.
func beReplica(servers string) error {
	c, err := client.New(servers, client.WithSessionTimeout(5*time.Second), client.WithLogger(nil))
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := context.WithCancel(context.Background())
	lines := make(chan struct{})
	go func() {
		defer stop()
		input := bufio.NewScanner(os.Stdin)
		for input.Scan() {
			lines <- struct{}{}
		}
	}()
	s := schedule.New(c, "/job", schedule.Every(replicaPeriod), schedule.WithCatchUp(math.MaxInt))
	return s.Run(ctx, func(ctx context.Context, r schedule.Run) error {
		fmt.Println(os.Getpid(), r.Due.UnixNano(), r.Attempt, r.Token)
		select {
		case <-lines:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// replicas are processes that print their runs to one pipe, which so has them in order.
type replicas struct {
	t       *testing.T
	servers string
	output  *os.File
	runs    *bufio.Reader
	byPID   map[int]*replica
}

type replica struct {
	*exec.Cmd
	stdin io.Writer
}

func (rs *replicas) start() {
	program, err := os.Executable()
	require.NoError(rs.t, err)
	cmd := exec.CommandContext(rs.t.Context(), program)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), replicaServers+"="+rs.servers), rs.output, os.Stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(rs.t, err)
	require.NoError(rs.t, cmd.Start())
	rs.t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	rs.byPID[cmd.Process.Pid] = &replica{cmd, stdin}
}

// next waits for a run to begin.
func (rs *replicas) next() (*replica, schedule.Run) {
	var (
		pid int
		due int64
		r   schedule.Run
	)
	testkit.Go(func() (int, error) { return fmt.Fscanln(rs.runs, &pid, &due, &r.Attempt, &r.Token) }).Value(rs.t)
	r.Due = time.Unix(0, due).UTC()
	return rs.byPID[pid], r
}

func TestScheduleAcrossKilledProcesses(t *testing.T) {
	t.Parallel()
	runs, output, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(output.Close(), runs.Close())) })
	rs := &replicas{t, zktest.Chroot(t), output, bufio.NewReader(runs), map[int]*replica{}}
	c := zktest.Connect(t, rs.servers)

	rs.start()
	leader, run := rs.next()
	// finish lets the present run succeed, and returns the step to the next one.
	finish := func() time.Duration {
		_, err := fmt.Fprintln(leader.stdin)
		require.NoError(t, err)
		before := run
		leader, run = rs.next()
		require.Equal(t, 1, run.Attempt)
		return run.Due.Sub(before.Due)
	}
	awaitRepeat := func() {
		killed, before := leader, run
		leader, run = rs.next()
		require.NotSame(t, killed, leader)
		require.Equal(t, []any{before.Due, before.Attempt + 1}, []any{run.Due, run.Attempt})
		require.Greater(t, run.Token, before.Token)
	}

	// Each successor starts in the middle of the run that it is to repeat, and long after
	// the periods that it then has to catch up on.
	for range 2 {
		rs.start()
		testkit.AwaitChildren(t, c, "/job", 4) // Two are tickets, beside the record and the orders.
		require.NoError(t, leader.Process.Kill())
		awaitRepeat()
		tookOver := time.Now()
		for run.Due.Before(tookOver) {
			require.Equal(t, replicaPeriod, finish())
		}
	}

	// With the last replica killed, the schedule is down.
	require.NoError(t, leader.Process.Kill())
	testkit.AwaitChildren(t, c, "/job", 2)
	status, err := schedule.ReadStatus(t.Context(), c, "/job")
	require.NoError(t, err)
	assert.Equal(t, []any{schedule.Running, run.Due, (*schedule.Contender)(nil)}, []any{status.Last.Outcome, status.Last.Due, status.Leader})
	rs.start()
	awaitRepeat()
	assert.Equal(t, replicaPeriod, finish())
}
