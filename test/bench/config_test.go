package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/zktest"
)

// A fleet has five properties for each service.
type fleet struct {
	Services map[string]struct {
		Host       string
		Port, Size int
		Debug      bool
		Timeout    time.Duration
	}
}

var serviceProperties = [][2]string{{"host", `"h"`}, {"port", "1"}, {"size", "2"}, {"debug", "true"}, {"timeout", `"2s"`}}

// reportTimes runs step 21 times.
func reportTimes(b *testing.B, step func(round int)) {
	var times []time.Duration
	for round := range 21 {
		start := time.Now()
		step(round)
		times = append(times, time.Since(start))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times).Seconds()*1000, "ms-median")
	b.ReportMetric(slices.Max(times).Seconds()*1000, "ms-slowest")
}

// BenchmarkConfigDocument decodes one large document.
func BenchmarkConfigDocument(b *testing.B) {
	for _, size := range []int{5000, 45_000} { // a mapping may have 10,000 keys
		var inYAML, inJSON []string
		for i := range size / len(serviceProperties) {
			var pairs []string
			inYAML = append(inYAML, fmt.Sprintf("  s%d:", i))
			for _, p := range serviceProperties {
				inYAML, pairs = append(inYAML, "    "+p[0]+": "+p[1]), append(pairs, `"`+p[0]+`": `+p[1])
			}
			inJSON = append(inJSON, fmt.Sprintf(`"s%d": {%s}`, i, strings.Join(pairs, ", ")))
		}
		run := func(name string, format configwatch.Format, text string) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				reportTimes(b, func(int) {
					var value fleet
					require.NoError(b, format([]byte(text), &value))
					require.Len(b, value.Services, size/len(serviceProperties))
				})
			})
		}
		run("YAML", configwatch.YAML, "services:\n"+strings.Join(inYAML, "\n"))
		run("JSON", configwatch.JSON, `{"services": {`+strings.Join(inJSON, ",\n")+"}}")
	}
}

// BenchmarkConfigTree times a change of one property, from before its write until Get has it.
func BenchmarkConfigTree(b *testing.B) {
	for _, size := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			ctx, servers := b.Context(), useFastServer(b)
			writer, reader := zktest.Connect(b, servers), zktest.Connect(b, servers)
			root := fmt.Sprint("/config", size)
			_, err := writer.Create(ctx, root+"/shop/services", nil, client.WithParents())
			require.NoError(b, err)
			var ops []client.Op
			for i := range size / len(serviceProperties) {
				service := fmt.Sprint(root, "/shop/services/s", i)
				ops = append(ops, client.CreateOp(service, nil))
				for _, p := range serviceProperties {
					ops = append(ops, client.CreateOp(service+"/"+p[0], []byte(strings.Trim(p[1], `"`))))
				}
			}
			commitAll(b, writer, ops)
			start := time.Now()
			cfg, err := configwatch.WatchSpring[fleet](ctx, reader, root, "shop")
			require.NoError(b, err)
			defer cfg.Close()
			b.ReportMetric(time.Since(start).Seconds()*1000, "ms-start")
			values := cfg.Observe(ctx)
			<-values
			reportTimes(b, func(round int) {
				_, err := writer.Set(ctx, root+"/shop/services/s7/port", fmt.Append(nil, 100+round), client.AnyVersion)
				require.NoError(b, err)
				<-values
				require.Equal(b, 100+round, cfg.Get().Services["s7"].Port)
			})
		})
	}
}
