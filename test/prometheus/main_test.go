//go:build peers

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

// ever is longer than any history.
const ever = 24 * time.Hour

const janitorLost = `{alertname="DocentHoldLost", docent_recipe="election", docent_name="janitor", docent_reason="node_deleted"}`

func deposeJanitor(t *testing.T, c *client.Client) {
	const line = "/metrics-example/janitor"
	require.NoError(t, c.Delete(t.Context(), line+"/"+testkit.AwaitChildren(t, c, line, 1)[0], client.AnyVersion))
}

func TestPrometheusAcceptsTheConfiguration(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "config", "prometheus.yml")
}

// This is the whole program, on real ZooKeeper and over HTTP.
func TestTheFirstLossFiresTheAlert(t *testing.T) {
	t.Parallel()
	servers := zktest.Chroot(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(testkit.Context(t))
	defer stop()
	program := testkit.Go(func() (any, error) { return nil, run(ctx, servers, listener) })
	scrapeUntil := func(series, value string) (s scrape) {
		testkit.Eventually(t, func(t *assert.CollectT) {
			response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
			require.NoError(t, err)
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			s = parseScrape(string(page))
			assert.Equal(t, value, s[series])
		})
		return s
	}

	const losses = `docent_hold_losses_total{docent_name="janitor",docent_reason="node_deleted",docent_recipe="election"}`
	before := scrapeUntil(`docent_leader{docent_name="janitor",docent_recipe="election"}`, "1")
	assert.Equal(t, "0", before[losses])
	deposeJanitor(t, zktest.Connect(t, servers))
	after := scrapeUntil(losses, "1")
	stop()
	require.ErrorIs(t, program.Err(t), context.Canceled)

	history{before, before}.requireAlerts(t, ever)
	history{before, before, after}.requireAlerts(t, ever, janitorLost)
	history{after}.requireAlerts(t, ever, janitorLost) // the loss came before the first scrape
}

// A replica does the program's work in virtual time, so that the rules' minutes pass at once.
type replica struct {
	t        *testing.T
	client   *client.Client
	link     *zktest.Proxy
	operator *client.Client // does not use the link
	metrics  http.Handler
	history  history
}

func simulate(t *testing.T, story func(*replica)) (h history) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		hook, metrics, err := newMetrics()
		require.NoError(t, err)
		r := &replica{t: t, link: server.NewProxy(t), operator: server.Connect(t), metrics: metrics}
		r.client = r.link.Connect(t, hook, client.WithRetry(retry.Constant(100*time.Millisecond)))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		working := testkit.Go(func() (any, error) { return nil, work(ctx, r.client) })
		story(r)
		stop()
		require.ErrorIs(t, working.Err(t), context.Canceled)
		h = r.history
	})
	return h
}

func (r *replica) scrapeFor(d time.Duration) {
	for range d / scrapeInterval {
		time.Sleep(scrapeInterval)
		page := httptest.NewRecorder()
		r.metrics.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		require.Equal(r.t, http.StatusOK, page.Code, page.Body)
		r.history = append(r.history, parseScrape(page.Body.String()))
	}
}

func TestAHealthyRunFiresNoAlert(t *testing.T) {
	t.Parallel()
	simulate(t, func(r *replica) {
		lock.New(r.client, "/unnamed") // its series have one label less than the others
		r.scrapeFor(12 * time.Minute)
	}).requireAlerts(t, ever)
}

func TestTheAlertOfALossEndsAndStaysAway(t *testing.T) {
	t.Parallel()
	h := simulate(t, func(r *replica) {
		r.scrapeFor(6 * time.Minute) // so that the series is not new
		deposeJanitor(r.t, r.operator)
		r.scrapeFor(14 * time.Minute)
	})
	h.requireAlerts(t, ever, janitorLost)

	// A scrape that fails must not make the old loss look new.
	h = slices.Clone(h)
	h[len(h)-int(7*time.Minute/scrapeInterval)] = nil
	h.requireAlerts(t, 8*time.Minute)
}

func TestAFailingJobFiresItsAlerts(t *testing.T) {
	t.Parallel()
	const failed = `{alertname="DocentRunFailed", docent_recipe="schedule", docent_name="report", docent_outcome="failed"}`
	h := simulate(t, func(r *replica) {
		testkit.Create(r.t, r.operator, "/metrics-example/reports")
		_, err := r.operator.Set(r.t.Context(), "/metrics-example/reports", []byte("no number at all"), client.AnyVersion)
		require.NoError(r.t, err)
		r.scrapeFor(7 * time.Minute)
	})
	h[1:2].requireAlerts(t, ever, failed) // The very first scrape that has a failure is enough.
	h.requireAlerts(t, time.Minute, failed, `{alertname="DocentPeriodSkipped", docent_recipe="schedule", docent_name="report"}`)
	assert.Regexp(t, `^(19|20)$`, h[len(h)-1][`docent_schedule_skipped_total{docent_name="report",docent_recipe="schedule"}`])
}

func TestOneRuleFindsTheJobThatHangsAndSparesANightlyOne(t *testing.T) {
	t.Parallel()
	simulate(t, func(r *replica) {
		ctx, stop := context.WithCancel(r.t.Context())
		var jobs sync.WaitGroup
		defer jobs.Wait()
		defer stop()
		for name, period := range map[string]time.Duration{"nightly": 24 * time.Hour, "hangs": time.Minute} {
			jobs.Go(func() {
				_ = schedule.New(r.client.Named(name), "/"+name, schedule.Every(period)).Run(ctx, func(ctx context.Context, _ schedule.Run) error {
					<-ctx.Done()
					return nil
				})
			})
		}
		r.scrapeFor(12 * time.Minute)
	}).requireAlerts(t, ever, `{alertname="DocentScheduleStalled", docent_name="hangs"}`)
}

func TestTheLastReplicaToGoFiresTheAlert(t *testing.T) {
	t.Parallel()
	h := simulate(t, func(r *replica) { r.scrapeFor(time.Minute) })
	append(h, make(history, 3*time.Minute/scrapeInterval)...).requireAlerts(t, ever,
		`{alertname="DocentNoLeader", docent_recipe="election", docent_name="janitor"}`,
		`{alertname="DocentNoLeader", docent_recipe="schedule", docent_name="report"}`)
}

func TestAQueueFiresItsAlerts(t *testing.T) {
	t.Parallel()
	consume := func(verdict error, length time.Duration, attempts int) history {
		return simulate(t, func(r *replica) {
			q := queue.New(r.client.Named("mail"), "/mail")
			require.NoError(r.t, q.Put(r.t.Context(), nil))
			deadLetters := queue.WithDeadLetter(queue.New(r.client, "/dead"), attempts)
			ctx := testkit.Timeout(r.t, length)
			consuming := testkit.Go(func() (any, error) {
				return nil, q.Consume(ctx, func(context.Context, *queue.Item) error { return verdict }, deadLetters)
			})
			r.scrapeFor(17 * time.Minute)
			<-ctx.Done()
			require.ErrorIs(r.t, consuming.Err(r.t), context.DeadlineExceeded)
		})
	}
	const stalled = `{alertname="DocentQueueStalled", docent_name="mail"}`
	consume(nil, 18*time.Minute, 1000).requireAlerts(t, ever)
	consume(nil, time.Minute, 1000).requireAlerts(t, ever, stalled)
	consume(io.EOF, 18*time.Minute, 1000).requireAlerts(t, time.Minute, stalled, `{alertname="DocentQueueFailing", docent_name="mail"}`)
	consume(io.EOF, 18*time.Minute, 2).
		requireAlerts(t, ever, `{alertname="DocentDeadLetter", docent_name="mail", docent_recipe="queue"}`)
}

func TestAConfigurationFiresItsAlertsUntilItIsMended(t *testing.T) {
	t.Parallel()
	h := simulate(t, func(r *replica) {
		publish := func(text string) {
			require.NoError(r.t, configwatch.Publish(r.t.Context(), r.operator, "/doc", []byte(text)))
		}
		publish("port: 1")
		cfg, err := configwatch.Watch[struct{ Port int }](r.t.Context(), r.client.Named("shop"), "/doc", configwatch.YAML)
		require.NoError(r.t, err)
		defer cfg.Close()
		r.scrapeFor(time.Minute)
		publish("port: eighty")
		r.scrapeFor(2 * time.Minute)
		publish("port: 80")
		r.scrapeFor(2 * time.Minute)
		r.link.Refuse()
		r.scrapeFor(scrapeInterval)
		r.link.Heal()
	})
	const labels = `{docent_name="shop",docent_recipe="config"}`
	last := len(h) - 1
	assert.Equal(t, []string{"0", "0", "1"}, []string{h[0]["docent_config_refused"+labels], h[0]["docent_config_stale"+labels], h[last]["docent_config_stale"+labels]})
	h[:last].requireAlerts(t, ever, `{alertname="DocentConfigRefused", docent_name="shop", docent_recipe="config"}`)
	h[:last].requireAlerts(t, time.Minute)
	stale := scrape{"docent_config_stale" + labels: "1"}
	history(slices.Repeat([]scrape{stale}, 24)).requireAlerts(t, ever, `{alertname="DocentConfigStale", docent_name="shop", docent_recipe="config"}`)
}

func TestShortOutagesFireTheWarningAlone(t *testing.T) {
	t.Parallel()
	simulate(t, func(r *replica) {
		r.scrapeFor(6 * time.Minute)
		// A healthy lease has 12.9 s left or more, so it outlasts this outage. Whether the next
		// renewal is late depends on when the last one was, so there are several outages.
		for range 5 {
			r.link.Refuse()
			time.Sleep(12 * time.Second)
			r.link.Heal()
			r.scrapeFor(scrapeInterval)
		}
	}).requireAlerts(t, ever, `{alertname="DocentLeaseNearlyLapsed"}`)
}

func TestALongOutageFiresItsAlerts(t *testing.T) {
	t.Parallel()
	simulate(t, func(r *replica) {
		r.scrapeFor(time.Minute)
		r.link.Refuse()
		r.scrapeFor(7 * time.Minute)
		r.link.Heal()
	}).requireAlerts(t, time.Minute,
		`{alertname="DocentDisconnected"}`,
		`{alertname="DocentNoLeader", docent_recipe="election", docent_name="janitor"}`,
		`{alertname="DocentNoLeader", docent_recipe="schedule", docent_name="report"}`)
}
