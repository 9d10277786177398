// Command chart draws the comparisons of the performance page, so the two cannot disagree.
//
//	go run ./test/bench/chart < docs/performance.md > docs/performance.svg
package main

import (
	"fmt"
	"html"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// line matches a heading, or a row of a table that ends with a ratio in bold.
var line = regexp.MustCompile(`(?m)^(?:## (.*)|\| (.*?) \|.*\*\*([0-9.]+)\*\* \|)$`)

// A row is a workload with Docent's rate as a multiple of the best peer's. A heading has no ratio.
type row struct {
	name  string
	ratio float64
}

func main() {
	page, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := rowsOf(string(page))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(svg(rows))
}

// rowsOf leaves out the headings that have no comparisons under them.
func rowsOf(page string) (rows []row, _ error) {
	heading := ""
	for _, match := range line.FindAllStringSubmatch(page, -1) {
		if match[1] != "" {
			heading = match[1]
			continue
		}
		if heading != "" {
			rows = append(rows, row{name: heading})
			heading = ""
		}
		ratio, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{strings.ReplaceAll(match[2], "`", ""), ratio})
	}
	return rows, nil
}

// svg draws each ratio as a bar from 1, on a logarithmic axis.
func svg(rows []row) string {
	const (
		width, top, height = 880, 56, 22
		namesEnd, doubling = 430.0, 62.0
		level              = namesEnd + 10 + doubling // so a bar down to a half covers no name
	)
	x := func(ratio float64) float64 { return level + doubling*math.Log2(ratio) }
	bottom := top + height*len(rows)

	var out strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`, width, bottom+10)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="%.0f" y="24" text-anchor="middle">Docent's rate divided by the best peer's (logarithmic; 1× is level)</text>`, x(4))
	for ratio := 0.5; ratio <= 32; ratio *= 2 {
		draw(`<path d="M%.0f %dV%d" stroke="#ddd"/>`, x(ratio), top, bottom)
		draw(`<text x="%.0f" y="%d" text-anchor="middle" fill="#666">%g×</text>`, x(ratio), top-6, ratio)
	}
	for i, r := range rows {
		y := top + height*i
		name := html.EscapeString(r.name)
		if r.ratio == 0 {
			draw(`<text x="10" y="%d" font-weight="bold">%s</text>`, y+16, name)
			continue
		}
		end := x(r.ratio)
		colour := "#2a6fb0"
		if r.ratio < 1 {
			colour = "#c0532b"
		}
		draw(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, namesEnd, y+16, name)
		draw(`<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`, min(level, end), y+5, math.Abs(end-level), colour)
		draw(`<text x="%.1f" y="%d">%.2f</text>`, max(level, end)+5, y+16, r.ratio)
	}
	draw(`</svg>`)
	return out.String()
}
