package configwatch

import (
	"context"

	"github.com/zkdocent/docent/client"
)

// gauges tell a client's hooks whether one Config is refused or stale. One goroutine uses them.
type gauges struct {
	client *client.Client
	shown  map[client.EventKind]bool
}

func newGauges(c *client.Client) *gauges {
	g := &gauges{client: c, shown: make(map[client.EventKind]bool)}
	g.report(client.RefusedConfigsChanged, 0) // This starts the metrics at zero.
	g.report(client.StaleConfigsChanged, 0)
	return g
}

func (g *gauges) show(s Status) {
	g.set(client.RefusedConfigsChanged, s.Err != nil)
	g.set(client.StaleConfigsChanged, s.Stale)
}

func (g *gauges) set(kind client.EventKind, on bool) {
	if on && !g.shown[kind] {
		g.report(kind, +1)
	} else if !on && g.shown[kind] {
		g.report(kind, -1)
	}
	g.shown[kind] = on
}

func (g *gauges) report(kind client.EventKind, change int) {
	g.client.Report(context.Background(), client.Event{Kind: kind, Recipe: client.RecipeConfig, Change: change})
}
