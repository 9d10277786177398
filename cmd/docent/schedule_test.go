//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

// scheduled is the command line that runs a script on the schedule at /s. It skips no period, however short.
func scheduled(script string, flags ...string) []string {
	return slices.Concat([]string{"schedule", "run", "/s", "--catch-up", "1000000"}, flags, []string{"--", "sh", "-c", script})
}

// obedient prints its due time and attempt, and exits with the status that it then reads.
const obedient = `echo "$DOCENT_DUE $DOCENT_ATTEMPT"; read status; exit $status`

func (p *process) attempt() (due time.Time, number string) {
	text, number, _ := strings.Cut(p.line(), " ")
	due, err := time.Parse(time.RFC3339, text)
	require.NoError(p.t, err)
	return due, number
}

func (s shell) schedule() scheduleStatus {
	return decode[scheduleStatus](s.t, s.ok("schedule", "show", "/s", "--json"))
}

func TestScheduleRetriesGivesUpAndHandsOver(t *testing.T) {
	s := newShell(t)
	const period = 50 * time.Millisecond
	args := scheduled(obedient, "--every", period.String(), "--attempts", "2")
	p := s.start(args...)
	first, _ := p.attempt()
	for _, step := range []struct {
		status, periods int
		attempt         string
	}{{3, 0, "2"}, {3, 1, "1"}, {0, 2, "1"}} {
		fmt.Fprintln(p.stdin, step.status)
		due, attempt := p.attempt()
		assert.Equal(t, []any{time.Duration(step.periods) * period, step.attempt}, []any{due.Sub(first), attempt})
	}
	assert.Contains(t, p.note(), "status 3")
	status := s.schedule()
	assert.Equal(t, []any{"every 50ms", schedule.Running, first.Add(period), first.Add(3 * period), p.cmd.Process.Pid},
		[]any{status.Spec, status.Last.Outcome, status.LastSuccess, status.Next, status.Leader.PID})

	p.signal(syscall.SIGTERM)
	assert.Zero(t, p.status())
	status = s.schedule()
	assert.Equal(t, []any{schedule.Interrupted, "the command ended with status 143"}, []any{status.Last.Outcome, status.Last.Error})
	assert.Zero(t, status.Leader)

	due, attempt := s.start(args...).attempt()
	assert.Equal(t, []any{first.Add(2 * period), "2"}, []any{due, attempt})
}

func TestScheduleRecordsACommandThatFinishesAfterASignal(t *testing.T) {
	s := newShell(t).withEnv("DOCENT_AUTH=ann:secret")
	p := s.start(scheduled(`trap 'echo term; read line; exit 0' TERM
		echo "$DOCENT_PATH $DOCENT_TOKEN ${DOCENT_AUTH-none}"; while :; do sleep 0.05; done`, "--every", "10ms")...)
	line := p.line()
	assert.Equal(t, fmt.Sprintf("/s %d none", s.schedule().Leader.Token), line)
	p.signal(syscall.SIGTERM)
	require.Equal(t, "term", p.line())
	p.stdin.Close()
	assert.Zero(t, p.status())
	assert.Empty(t, p.rest())
	assert.Equal(t, schedule.Succeeded, s.schedule().Last.Outcome)
}

func TestScheduleKeepsNoSignalForTheNextCommand(t *testing.T) {
	s := newShell(t)
	proxy := zktest.NewProxy(t, s.connect)
	p := s.start(scheduled(obedient, "--every", "1h", "--servers", proxy.ConnectString())...)
	testkit.AwaitChildren(t, s.client, "/s", 3)
	// An edit of the record makes a period due at once.
	_, err := s.client.Set(t.Context(), "/s/record", fmt.Appendf(nil,
		`{"format":1,"spec":"every 1h0m0s","next":"2020-01-01T00:00:00Z","seen":%q}`, time.Now().Format(time.RFC3339Nano)), client.AnyVersion)
	require.NoError(t, err)
	first, _ := p.attempt()

	stalled, resume := proxy.Stall(zktest.Is(zktest.OpMulti))
	fmt.Fprintln(p.stdin, 0)
	testkit.Receive(t, stalled)
	p.signal(syscall.SIGUSR1) // which would kill a shell
	s.schedule()
	resume()
	for hours := range time.Duration(2) {
		due, attempt := p.attempt()
		assert.Equal(t, []any{(hours + 1) * time.Hour, "1"}, []any{due.Sub(first), attempt})
		fmt.Fprintln(p.stdin, 0)
	}
}

func TestScheduleStopsItsCommandOnALossAndLeadsAgain(t *testing.T) {
	s := newShell(t)
	proxy := zktest.NewProxy(t, s.connect)
	p := s.start(scheduled(obedient, "--every", "10ms", "--servers", proxy.ConnectString())...)
	first, _ := p.attempt()
	require.NoError(t, proxy.ExpireSessions(testkit.Context(t)))
	assert.Contains(t, p.note(), "status 143")
	due, attempt := p.attempt()
	assert.Equal(t, []any{first, "2"}, []any{due, attempt})
}

func TestScheduleWithCron(t *testing.T) {
	s := newShell(t)
	p := s.start(scheduled("true", "--cron", "0 0 29 2 *", "--zone", "Asia/Kolkata")...)
	testkit.AwaitChildren(t, s.client, "/s", 3)
	status := s.schedule()
	assert.Equal(t, []any{"0 0 29 2 * in Asia/Kolkata", "Feb 28 18:30:00"}, []any{status.Spec, status.Next.Format(time.Stamp)})
	assert.NotContains(t, s.ok("schedule", "show", "/s", "--json"), `"last`)
	p.signal(syscall.SIGINT)
	assert.Zero(t, p.status())
}

func TestScheduleShowEscapesAnError(t *testing.T) {
	s := newShell(t)
	ctx, stop := context.WithCancel(testkit.Context(t))
	err := schedule.New(s.client, "/s", schedule.Every(time.Millisecond)).Run(ctx, func(context.Context, schedule.Run) error {
		stop()
		return errors.New(hostile)
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, hostile, s.schedule().Last.Error)
	table := s.ok("schedule", "show", "/s")
	assertHarmless(t, table)
	assert.Regexp(t, `(?m)^outcome +interrupted\n(.*\n)*error +a\\x1b.*b$`, table)
}

func TestScheduleFailures(t *testing.T) {
	s := newShell(t)
	for want, flags := range map[string][]string{
		"either":     {},
		"--every or": {"--every", "1s", "--cron", "@daily"},
		"positive":   {"--every", "0"},
		"only to":    {"--every", "1s", "--zone", "UTC"},
		"Mars":       {"--cron", "@daily", "--zone", "Mars/Tharsis"},
		"no date":    {"--cron", "0 0 30 2 *"},
		"fields":     {"--cron", hostile},
		"--catch-up": {"--every", "1s", "--catch-up", "-1"},
		"--attempts": {"--every", "1s", "--attempts", "0"},
	} {
		assert.Contains(t, s.fails(exitUsage, scheduled("true", flags...)...), want)
	}
	s.fails(exitNoCommand, "schedule", "run", "/s", "--every", "1s", "--", "/no/such/command")
	s.fails(exitNotFound, "schedule", "show", "/s")

	testkit.Create(t, s.client, "/s/record")
	s.fails(exitBadData, "schedule", "show", "/s")
	s.fails(exitBadData, scheduled("true", "--every", "1s")...)

	s.holding()
	s.fails(exitConflict, "schedule", "run", "/l", "--every", "1s", "--", "true")
	s.fails(exitConflict, "schedule", "show", "/l")
}

func TestScheduleIsSteered(t *testing.T) {
	s := newShell(t)
	s.fails(exitNotFound, "schedule", "pause", "/s")
	p := s.start(scheduled(obedient, "--every", "87600h", "--jitter", "1s")...)
	testkit.AwaitChildren(t, s.client, "/s", 3)
	s.fails(exitNotFound, "schedule", "skip", "/s")
	s.fails(exitUsage, "schedule", "trigger", "/s", "--due", "yesterday")
	s.fails(exitUsage, "schedule", "trigger", "/s", "--due", "2999-01-01T00:00:00Z")

	s.ok("schedule", "pause", "/s")
	s.ok("schedule", "trigger", "/s", "--due", "2020-01-02T07:00:00+01:00")
	due, _ := p.attempt()
	assert.Equal(t, time.Date(2020, 1, 2, 6, 0, 0, 0, time.UTC), due)
	s.ok("schedule", "trigger", "/s")
	assert.Regexp(t, `(?s)paused since +2.*triggers waiting +1\n.*triggered outcome +running`, s.ok("schedule", "show", "/s"))
	s.ok("schedule", "resume", "/s")
	status := s.schedule()
	assert.Zero(t, status.Paused)

	s.fails(exitUsage, "schedule", "break", "/s")
	s.fails(exitNotFound, "schedule", "break", "/s", "--yes", "--token", "1")
	s.ok("schedule", "break", "/s", "--yes")
	again, attempt := p.attempt()
	assert.Equal(t, []any{due, "2"}, []any{again, attempt})
	assert.Greater(t, s.schedule().Leader.Token, status.Leader.Token)
}
