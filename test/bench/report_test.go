package bench

import (
	"fmt"
	"html"
	"math"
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

// svg draws each ratio as a bar from 1, on a logarithmic axis.
func svg(results []result) string {
	const width, namesEnd, doubling, top, row = 880, 430.0, 56.0, 56, 28
	const axisStart = namesEnd + 10 + 2*doubling // so a bar down to a quarter covers no name
	x := func(ratio float64) float64 { return axisStart + doubling*math.Log2(ratio) }
	bottom := top + row*len(results)

	var out strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`, width, bottom+10)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="10" y="22" font-size="14" font-weight="bold">Docent's rate as a multiple of the best peer's</text>`)
	for ratio := 0.5; ratio <= 32; ratio *= 2 {
		draw(`<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%[1]f" y="%[4]d" text-anchor="middle" fill="#666">%[5]g×</text>`, x(ratio), top, bottom, top-6, ratio)
	}
	for i, r := range results {
		y, end := top+row*i, x(r.ratio())
		draw(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, namesEnd, y+18, html.EscapeString(r.name))
		draw(`<rect x="%.1f" y="%d" width="%.1f" height="16" fill="#2a6fb0"/>`, min(axisStart, end), y+6, math.Abs(end-axisStart))
		draw(`<text x="%.1f" y="%d">%.2f</text>`, max(axisStart, end)+5, y+18, r.ratio())
	}
	draw(`</svg>`)
	return out.String()
}
