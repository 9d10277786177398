package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

// A spyPicker keeps its last candidates, so that Prepare can be timed alone.
type spyPicker struct {
	naming.Picker
	candidates naming.Candidates
}

func (p *spyPicker) Prepare(candidates naming.Candidates) naming.PickFunc {
	p.candidates = candidates
	return p.Picker.Prepare(candidates)
}

// BenchmarkPicks has instances in three zones, with weights from 1 to 10.
func BenchmarkPicks(b *testing.B) {
	keys := make([]string, 1<<16)
	for i := range keys {
		keys[i] = "user-" + strconv.Itoa(i)
	}
	all := naming.Filter(naming.Instance.Available, naming.PreferZone("0", naming.Weighted(naming.ByKey)))
	for _, instances := range []int{10, 1000, 20_000} {
		c := plantFleet(b, instances)
		for _, row := range []struct {
			name     string
			picker   naming.Picker
			zoneDown bool
		}{
			{"RoundRobin", naming.RoundRobin, false},
			{"Random", naming.Random, false},
			{"Weighted", naming.Weighted(naming.RoundRobin), false},
			{"PreferZone", naming.PreferZone("0", naming.RoundRobin), false},
			{"PreferZone, zone down", naming.PreferZone("0", naming.RoundRobin), true},
			{"ByKey", naming.ByKey, false},
			{"All four", all, false},
			{"All four, zone down", all, true},
		} {
			b.Run(fmt.Sprint(row.name, " among ", instances), func(b *testing.B) {
				spy := &spyPicker{Picker: row.picker}
				service, err := naming.New(c, "/").Watch(b.Context(), "fleet", naming.WithStrategy(spy), naming.WithCooldown(time.Hour))
				require.NoError(b, err)
				defer service.Close()
				require.Equal(b, instances, spy.candidates.Len())
				for _, in := range service.Instances() {
					if row.zoneDown && in.Metadata[naming.ZoneKey] == "0" {
						service.ReportFailure(in)
					}
				}
				keys := keys
				if row.zoneDown { // each pick looks at the whole zone
					keys = keys[:min(len(keys), len(keys)*100/instances)]
				}
				picking := medianCPU(b, func() {
					for _, key := range keys {
						if _, err := service.PickKey(key); err != nil {
							b.Fatal(err)
						}
					}
				})
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(picking)/float64(len(keys)), "ns/pick")
				b.ReportMetric(medianCPU(b, func() { row.picker.Prepare(spy.candidates) }).Seconds()*1e3, "ms/prepare")
			})
		}
	}
}

// medianCPU counts the processor time of the whole process, which other load disturbs less than the clock.
func medianCPU(b *testing.B, work func()) time.Duration {
	times := make([]time.Duration, 5)
	for i := range times {
		before, _ := costSoFar(b)
		work()
		after, _ := costSoFar(b)
		times[i] = after - before
	}
	return median(times)
}

func plantFleet(b *testing.B, instances int) *client.Client {
	c := zktest.Connect(b, zktest.Chroot(b))
	testkit.Create(b, c, "/fleet")
	var creates []client.Op
	for i := range instances {
		record := fmt.Appendf(nil, `{"address":"127.0.0.1","port":8080,"payload":{"zone":"%d","weight":%d}}`, i%3, 1+i%10)
		creates = append(creates, client.CreateOp(fmt.Sprint("/fleet/node-", i), record))
	}
	commitAll(b, c, creates)
	return c
}
