package bench

import (
	"fmt"
	"strings"
)

// A result has median rates; zero for an entrant that did not run.
type result struct {
	name                           string
	target, trips                  float64
	docent, curator, driver, floor float64
}

func (r result) ratio() float64 { return r.docent / max(r.curator, r.driver) }

func table(results []result) string {
	var out strings.Builder
	out.WriteString("| Workload, in operations a second | Docent | Curator | zk.Lock | Floor | Floor in round trips | Times the best peer | Target |\n|---|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range results {
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %.3g | **%.2f** | %s |\n",
			r.name, rate(r.docent), rate(r.curator), rate(r.driver), rate(r.floor), r.trips, r.ratio(), unlessZero("%g", r.target))
	}
	return out.String()
}

func rate(v float64) string {
	if v < 100 {
		return unlessZero("%.1f", v)
	}
	return unlessZero("%.0f", v)
}

func unlessZero(format string, v float64) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf(format, v)
}
