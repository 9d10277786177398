package oteldocent_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func TestScheduledRunsAreReportedByOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTelemetry()
		c := zktest.NewMemory(t).Connect(t, m.hook)
		ctx, stop := context.WithCancel(t.Context())
		calls := 0
		s := schedule.New(c, "/report", schedule.Every(time.Minute), schedule.WithRetry(retry.Constant(5*time.Second)))
		err := s.Run(ctx, func(ctx context.Context, _ schedule.Run) error {
			time.Sleep(time.Second)
			calls++
			switch calls {
			case 1:
				return context.Canceled // the job's own, which is a failure like any other
			case 2:
				panic(errors.New("no paper"))
			case 4:
				stop()
			}
			return ctx.Err()
		})
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, c.Close())

		assert.Equal(t, series{"failed schedule": 2, "ok schedule": 1, "interrupted schedule": 1}, m.series(t, "docent.run.duration"))
		assert.Equal(t, series{"released schedule": 1}, m.series(t, "docent.hold.duration"))
		delays := m.collect(t)["docent.run.delay"].(metricdata.Histogram[float64]).DataPoints[0]
		assert.InDelta(t, 0+6+12+0, delays.Sum, 0.001)

		var statuses []codes.Code
		for _, span := range m.spans.Ended() {
			if span.Name() != "docent.run" {
				continue
			}
			statuses = append(statuses, span.Status().Code)
			if len(statuses) == 2 {
				assert.Equal(t, "panic: no paper", span.Status().Description)
				assert.Subset(t, span.Attributes(), []attribute.KeyValue{
					attribute.String("docent.path", "/report"), attribute.String("docent.due", "2000-01-01T00:01:00Z"), attribute.Int("docent.attempt", 2),
				})
			}
		}
		assert.Equal(t, []codes.Code{codes.Error, codes.Error, codes.Unset, codes.Unset}, statuses)
	})
}

func TestAShardsFailuresAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTelemetry()
		c := zktest.NewMemory(t).Connect(t, m.hook)
		ctx, stop := context.WithCancel(t.Context())
		calls := 0
		err := shard.New(c, "/shards", 1, "ada").Run(ctx, func(ctx context.Context, _ shard.Shard) error {
			calls++
			if calls < 3 {
				return errors.New("no database")
			}
			stop()
			<-ctx.Done()
			return ctx.Err()
		})
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, c.Close())

		assert.Equal(t, series{"failed shard": 2, "interrupted shard": 1}, m.series(t, "docent.run.duration"))
		assert.Equal(t, series{"released shard": 1}, m.series(t, "docent.hold.duration"))
		assert.NotContains(t, m.collect(t), "docent.run.delay")
	})
}

func TestAQueuesRunsDeadLettersAndBacklogAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTelemetry()
		c := zktest.NewMemory(t).Connect(t, m.hook)
		ctx, stop := context.WithCancel(t.Context())
		var consumers sync.WaitGroup
		for _, path := range []string{"/a", "/b"} {
			q := queue.New(c, path)
			require.NoError(t, q.Put(ctx, []byte("works"), []byte("fails"), []byte("hangs"), []byte("waits")))
			consumers.Go(func() {
				err := q.Consume(ctx, func(ctx context.Context, item *queue.Item) error {
					switch string(item.Data) {
					case "fails":
						return errors.New("no paper")
					case "hangs":
						<-ctx.Done()
					}
					return ctx.Err()
				}, queue.WithDeadLetter(queue.New(c, "/dead"), 1))
				assert.ErrorIs(t, err, context.Canceled)
			})
			time.Sleep(time.Minute + time.Second)
		}

		gauges := m.collect(t)
		assert.EqualValues(t, 4, gauges["docent.queue.length"].(metricdata.Gauge[int64]).DataPoints[0].Value)
		assert.InDelta(t, 120, gauges["docent.queue.age"].(metricdata.Gauge[float64]).DataPoints[0].Value, 0.01)
		stop()
		consumers.Wait()
		time.Sleep(2 * time.Minute)
		assert.NotContains(t, m.collect(t), "docent.queue.age")
		assert.Equal(t, series{"queue": 2}, m.series(t, "docent.queue.dead_letters"))
		assert.Equal(t, series{"ok queue": 2, "failed queue": 2, "interrupted queue": 2}, m.series(t, "docent.runs"))
	})
}
