package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
)

func (a *app) queuePeek(layout *queueLayout) *cobra.Command {
	var limit int
	cmd := a.command("peek PATH", "List the items at the front, without claiming them", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			if limit < 0 {
				return usagef("--limit must be 0 or more")
			} else if limit == 0 || limit > math.MaxInt32-1 {
				limit = math.MaxInt32 - 1
			}
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				found, err := layout.open(c, args[0]).Peek(ctx, limit+1) // one more shows whether that is all
				switch {
				case err != nil:
					return err
				case len(found) > limit:
					found = found[:limit]
					defer a.notef("there are more items; raise --limit, or count them with \"queue len\"")
				case len(found) == 0:
					defer a.notef("there is no item at %q", args[0])
				}
				items := make([]queuedItem, len(found))
				var gaps []error
				for i, f := range found {
					items[i] = queuedItemOf(f)
					if errors.Is(f.Err, client.ErrNoAuth) {
						gaps = append(gaps, f.Err)
					}
				}
				return cmp.Or(a.printQueued(items), incomplete(gaps))
			})
		})
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many items to list; 0 lists all")
	return cmd
}

type queuedItem struct {
	ID       string    `json:"id"`
	State    string    `json:"state"`
	Attempts int       `json:"attempts"`
	Age      float64   `json:"age_seconds"`
	Priority int32     `json:"priority,omitempty"`
	Due      time.Time `json:"due,omitzero"`
	Error    string    `json:"error,omitempty"`
	payload

	DeadLetter *queue.DeadLetter `json:"dead_letter,omitempty"`
}

func (a *app) printQueued(items []queuedItem) error {
	if !slices.ContainsFunc(items, func(it queuedItem) bool { return it.DeadLetter != nil }) {
		return printRows(a, items)
	}
	letters := make([]letterRow, len(items))
	for i, it := range items {
		letters[i] = letterRow{it}
	}
	return printRows(a, letters)
}

func queuedItemOf(p queue.Preview) queuedItem {
	item := queuedItem{ID: p.ID, State: "ready", Attempts: p.Attempts, Priority: p.Priority, payload: payloadOf(p.Data), DeadLetter: p.DeadLetter}
	if !p.Created.IsZero() {
		item.Age = max(time.Since(p.Created), 0).Round(time.Millisecond).Seconds()
	}
	if p.Due.Year() >= 0 && p.Due.Year() <= 9999 { // JSON has no form for any other
		item.Due = p.Due
	}
	switch {
	case errors.Is(p.Err, client.ErrNoAuth): // its consumers may well be able to read it
		item.State, item.Error, item.payload = "unreadable", p.Err.Error(), payload{}
	case p.Err != nil:
		item.State, item.Error = "malformed", p.Err.Error()
	case p.Claimed:
		item.State = "claimed"
	case p.Due.After(time.Now()):
		item.State = "delayed"
	}
	return item
}

func (queuedItem) header() []string {
	return []string{"ID", "STATE", "ATTEMPTS", "AGE", "SIZE", "DATA"}
}

func (it queuedItem) cells() []string {
	data := it.data()
	return []string{it.ID, it.shownState(), fmt.Sprint(it.Attempts), formatAge(it.Age), fmt.Sprint(len(data)), shorten(data)}
}

func (it queuedItem) data() string {
	if it.Text != nil {
		return *it.Text
	}
	return string(it.Binary)
}

func (it queuedItem) shownState() string {
	if it.State == "delayed" && !it.Due.IsZero() {
		return it.State + "," + time.Until(it.Due).Round(time.Second).String()
	}
	return it.State
}

// A letterRow is an item of a queue that has dead letters.
type letterRow struct{ queuedItem }

func (letterRow) header() []string {
	return []string{"ID", "STATE", "ATTEMPTS", "AGE", "FROM", "ERROR", "DATA"}
}

func (r letterRow) cells() []string {
	letter := cmp.Or(r.DeadLetter, &queue.DeadLetter{Attempts: r.Attempts})
	return []string{r.ID, r.shownState(), fmt.Sprint(letter.Attempts), formatAge(r.Age), letter.Queue, shorten(letter.Error), shorten(r.data())}
}
