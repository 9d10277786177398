package oteldocent_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/oteldocent"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

// telemetry is what a hook has recorded.
type telemetry struct {
	hook    client.Option
	reader  *sdkmetric.ManualReader
	spans   *tracetest.SpanRecorder
	tracers *sdktrace.TracerProvider
}

func newTelemetry(opts ...oteldocent.Option) *telemetry {
	m := &telemetry{reader: sdkmetric.NewManualReader(), spans: tracetest.NewSpanRecorder()}
	m.tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(m.spans))
	m.hook = client.WithHook(oteldocent.NewHook(append(opts,
		oteldocent.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(m.reader))),
		oteldocent.WithTracerProvider(m.tracers))...))
	return m
}

// series has a sum, or a histogram's count, by the values of its attributes in
// the order of their keys.
type series map[string]int64

func (m *telemetry) collect(t require.TestingT) map[string]metricdata.Aggregation {
	var data metricdata.ResourceMetrics
	require.NoError(t, m.reader.Collect(context.Background(), &data))
	all := make(map[string]metricdata.Aggregation)
	for _, scope := range data.ScopeMetrics {
		for _, metric := range scope.Metrics {
			all[metric.Name] = metric.Data
		}
	}
	return all
}

func (m *telemetry) series(t require.TestingT, name string) series {
	found := series{}
	switch data := m.collect(t)[name].(type) {
	case metricdata.Sum[int64]:
		for _, point := range data.DataPoints {
			found[values(point.Attributes.ToSlice())] = point.Value
		}
	case metricdata.Histogram[float64]:
		for _, point := range data.DataPoints {
			found[values(point.Attributes.ToSlice())] = int64(point.Count)
		}
	}
	return found
}

// risen leaves out the series that are at zero.
func (m *telemetry) risen(t require.TestingT, name string) series {
	found := m.series(t, name)
	maps.DeleteFunc(found, func(_ string, value int64) bool { return value == 0 })
	return found
}

func values(attrs []attribute.KeyValue) string {
	var all []string
	for _, attr := range attrs {
		all = append(all, attr.Value.AsString())
	}
	return strings.Join(all, " ")
}

func nothing(context.Context) error { return nil }

func TestEachRecipeIsReportedOnceUnderItsName(t *testing.T) {
	t.Parallel()
	ctx, m := testkit.Context(t), newTelemetry()
	c := zktest.Connect(t, zktest.Chroot(t), m.hook)

	mutex, multi, rw := lock.New(c, "/mutex"), lock.NewMulti(c, []string{"/a", "/b"}), rwlock.New(c, "/rw")
	require.NoError(t, mutex.Do(ctx, func(ctx context.Context) error { return mutex.Do(ctx, nothing) }))
	require.NoError(t, multi.Do(ctx, func(ctx context.Context) error { return multi.Do(ctx, nothing) }))
	require.NoError(t, lock.NewSemaphore(c, "/semaphore", 2).Do(ctx, nothing))
	require.NoError(t, rw.Read().Do(ctx, nothing))
	require.NoError(t, rw.Write().Do(ctx, nothing))
	require.NoError(t, election.New(c, "/election", "me", election.WithSelectorLayout()).Run(ctx, nothing))
	q := queue.New(c, "/queue")
	require.NoError(t, q.Put(ctx, []byte("a"), []byte("b")))
	items, err := q.TakeBatch(ctx, 2)
	require.NoError(t, err)
	require.Len(t, items, 2)
	_, err = q.TryTake(ctx)
	require.ErrorIs(t, err, queue.ErrEmpty)
	require.NoError(t, items[0].Ack(ctx))
	require.NoError(t, items[1].Nack())
	require.NoError(t, barrier.New(c, "/barrier").Wait(ctx))
	double := barrier.NewDouble(c, "/double", 1)
	require.NoError(t, double.Enter(ctx))
	require.NoError(t, double.Leave(ctx))
	require.NoError(t, c.Close())

	assert.Equal(t, series{
		"ok mutex": 1, "ok multi_lock": 1, "ok semaphore": 1, "ok read_lock": 1, "ok write_lock": 1,
		"ok election": 1, "ok queue": 1, "empty queue": 1, "ok barrier": 1, "ok double_barrier": 2,
	}, m.series(t, "docent.wait.duration"))
	assert.Equal(t, series{
		"released mutex": 1, "released multi_lock": 1, "released semaphore": 1, "released read_lock": 1,
		"released write_lock": 1, "released election": 1, "released queue": 2,
	}, m.series(t, "docent.hold.duration"))
	assert.Empty(t, m.risen(t, "docent.hold.losses"))
}

func TestKeysAddNoTimeSeries(t *testing.T) {
	t.Parallel()
	const keys = 20
	ctx, m := testkit.Context(t), newTelemetry(oteldocent.WithAttributes(attribute.String("cluster", "east")))
	c := zktest.Connect(t, zktest.Chroot(t), m.hook)
	for i := range keys {
		key := fmt.Sprint("secret-", i)
		own := recipes.NewLine(c, "/own/"+key, recipes.Rule{Recipe: client.Recipe(key), Takes: "job-"})
		require.NoError(t, own.Do(ctx, nothing))
		_, err := lock.NewKeyed(c, "/users", key).Acquire(ctx) // and lost at Close
		require.NoError(t, err)
		_, err = lock.New(c, key).Acquire(ctx)
		require.ErrorIs(t, err, client.ErrInvalidPath)
	}
	require.NoError(t, c.Close())

	assert.Equal(t, series{"east ok mutex": keys, "east ok other": keys, "east other mutex": keys}, m.series(t, "docent.wait.duration"))
	assert.Equal(t, series{"east lost mutex": keys, "east released other": keys}, m.series(t, "docent.hold.duration"))
	assert.Equal(t, series{"east client_closed mutex": keys}, m.risen(t, "docent.hold.losses"))
	for name := range m.collect(t) {
		assert.NotContains(t, fmt.Sprint(m.series(t, name)), "secret", name)
	}
}

func TestSpansAreChildrenOfTheCallers(t *testing.T) {
	t.Parallel()
	m := newTelemetry()
	c := zktest.Connect(t, zktest.Chroot(t), m.hook)
	ctx, parent := m.tracers.Tracer("test").Start(testkit.Context(t), "request")
	mutex := lock.New(c, "/well")

	before := time.Now()
	hold, err := mutex.Acquire(ctx)
	require.NoError(t, err)
	granted := time.Now()
	_, err = mutex.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	require.ErrorIs(t, mutex.Do(ctx, nothing, lock.WithMaxWait(time.Millisecond)), context.DeadlineExceeded)
	releasing := time.Now()
	require.NoError(t, hold.Release())
	require.NoError(t, c.Close())

	var got []string
	spans := m.spans.Ended()
	for _, span := range spans {
		assert.Equal(t, parent.SpanContext(), span.Parent())
		got = append(got, fmt.Sprint(span.Name(), " ", values(span.Attributes()), " ", span.Status().Code))
	}
	require.Equal(t, []string{
		"docent.wait mutex /well ok Unset",
		"docent.wait mutex /well held Unset",
		"docent.wait mutex /well timeout Error",
		"docent.hold mutex /well released Unset",
	}, got)
	wait, held := spans[0], spans[3]
	assert.IsNonDecreasing(t, []time.Time{before, wait.StartTime(), wait.EndTime(), held.StartTime(), granted, releasing, held.EndTime()})
}

func TestSpansHoldValidText(t *testing.T) {
	t.Parallel()
	m := newTelemetry()
	c := zktest.Connect(t, zktest.Chroot(t), m.hook)
	_, err := lock.New(c, "/\xff").Acquire(t.Context())
	require.ErrorIs(t, err, client.ErrInvalidPath)
	require.NoError(t, c.Close())
	assert.Equal(t, "mutex /\uFFFD other", values(m.spans.Ended()[0].Attributes()))
}

func TestALossIsReportedWithItsReasonBeforeTheRelease(t *testing.T) {
	t.Parallel()
	for reason, harm := range map[string]func(*testing.T, *testkit.Rig){
		"session_expired": func(t *testing.T, rig *testkit.Rig) { require.NoError(t, rig.Proxy.ExpireSessions(t.Context())) },
		"node_deleted":    func(t *testing.T, rig *testkit.Rig) { require.NoError(t, rig.Direct.DeleteTree(t.Context(), "/well")) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			m := newTelemetry()
			rig := testkit.NewRig(t, m.hook)
			hold, err := lock.New(rig.Client, "/well").Acquire(testkit.Context(t))
			require.NoError(t, err)
			harm(t, rig)
			want := series{reason + " mutex": 1}
			testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, m.risen(t, "docent.hold.losses")) })

			require.ErrorIs(t, hold.Release(), lock.ErrLost)
			require.NoError(t, rig.Client.Close())
			assert.Equal(t, want, m.risen(t, "docent.hold.losses"))
			require.Len(t, m.spans.Ended(), 2)
			assert.Equal(t, codes.Error, m.spans.Ended()[1].Status().Code)
		})
	}
}

func TestAnOutageShowsInStatesAndRetries(t *testing.T) {
	t.Parallel()
	ctx, m := testkit.Context(t), newTelemetry()
	rig := testkit.NewRig(t, m.hook)
	rig.Proxy.Refuse()
	read := testkit.Go(func() (any, error) { return nil, rig.Client.Sync(ctx, "/") })
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Positive(t, m.series(t, "docent.client.retries")["connection_lost"])
		assert.Equal(t, series{"": 0}, m.series(t, "docent.client.connected"))
	})
	rig.Proxy.Heal()
	require.NoError(t, read.Err(t))
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, series{"": 1}, m.series(t, "docent.client.connected"))
		assert.Equal(t, series{"connected": 2, "suspended": 1}, m.risen(t, "docent.client.state_changes"))
	})
}

func TestTheLeaseShowsUntilItLapses(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	m := newTelemetry()
	rig := testkit.NewRig(t, m.hook, client.WithSessionTimeout(timeout))
	ctx, mutex := testkit.Context(t), lock.New(rig.Client, "/well")
	hold, err := mutex.Acquire(ctx)
	require.NoError(t, err)
	testkit.Eventually(t, func(t *assert.CollectT) {
		if hold.Err() != nil { // a busy machine can miss so short a lease
			_ = hold.Release()
			next, err := mutex.Acquire(ctx)
			require.NoError(t, err)
			hold = next
		}
		assert.NotEmpty(t, m.series(t, "docent.lease.left"))
	})
	left := m.collect(t)["docent.lease.left"].(metricdata.Histogram[float64]).DataPoints[0]
	assert.Positive(t, left.Sum)
	assert.Less(t, left.Sum/float64(left.Count), timeout.Seconds())

	rig.Proxy.BlackHole(zktest.Both)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Positive(t, m.risen(t, "docent.hold.losses")["lease_lapsed mutex"])
	})
	rig.Proxy.Heal()
}
