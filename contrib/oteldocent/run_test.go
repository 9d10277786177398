package oteldocent_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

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
