package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
)

var (
	modes = map[znodes.Kind]string{
		znodes.KindLock: "exclusive", znodes.KindKazooLock: "exclusive", znodes.KindSharedLock: "shared",
		znodes.KindRead: "read", znodes.KindKazooRead: "read", znodes.KindWrite: "write", znodes.KindLease: "lease",
		znodes.KindLatch: "leader", znodes.KindSchedule: "leader",
	}
)

type contender struct {
	Holds   bool    `json:"holds"`
	Revoked bool    `json:"revoked"`
	Mode    string  `json:"mode"`
	Token   int64   `json:"token"`
	Age     float64 `json:"age_seconds"`
	Host    string  `json:"host,omitempty"`
	PID     int     `json:"pid,omitempty"`
	Label   string  `json:"label,omitempty"`
	Node    string  `json:"node"`
}

func (contender) header() []string {
	return []string{"STATE", "MODE", "TOKEN", "AGE", "HOST", "PID", "LABEL"}
}

func (c contender) cells() []string {
	state := "waits"
	if c.Holds {
		state = "holds"
	}
	if c.Revoked {
		state += ",revoked"
	}
	return []string{state, c.Mode, fmt.Sprint(c.Token), formatAge(c.Age), c.Host, unlessZero(c.PID), c.Label}
}

func unlessZero[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func contenderOf(c lock.Contender) contender {
	return contender{
		Holds: c.Holds, Revoked: c.Revoked, Mode: modes[c.Kind], Token: c.Token,
		Age: c.Age.Round(time.Millisecond).Seconds(), Host: c.Host, PID: c.PID, Label: c.Label, Node: c.Path,
	}
}

// contendersOf reads whichever kind of lock is at the path.
func contendersOf(ctx context.Context, c *client.Client, path string) ([]contender, error) {
	found, err := lock.Contenders(ctx, c, path)
	contenders := make([]contender, len(found))
	for i, f := range found {
		contenders[i] = contenderOf(f)
	}
	return contenders, adviseOn(ctx, c, path, err)
}

// adviseOn names the right command, if err says that another recipe is at the path.
func adviseOn(ctx context.Context, c *client.Client, path string, err error) error {
	if !errors.Is(err, lock.ErrIncompatible) {
		return err
	}
	if leader, _ := recipes.NewLine(c, path, recipes.Rule(znodes.Latch)).Front(ctx); leader != nil {
		return fmt.Errorf("%w; it is an election, so use \"elect show\" or \"elect break\"", err)
	}
	if leader, _ := recipes.NewLine(c, path, recipes.Rule(znodes.Schedule)).Front(ctx); leader != nil {
		return fmt.Errorf("%w; it is a schedule, so use \"schedule show\", or \"rm\" on a stuck leader's znode", err)
	}
	return err
}

// holdersAmong takes a token other than 0 to select one.
func holdersAmong(contenders []contender, token int64) []contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return !c.Holds || token != 0 && c.Token != token })
}

// holdersToActOn returns at least one holder, or says why there is none.
func (a *app) holdersToActOn(ctx context.Context, c *client.Client, path string, token int64) ([]contender, error) {
	contenders, err := contendersOf(ctx, c, path)
	switch holders := holdersAmong(contenders, token); {
	case err != nil || len(holders) > 0:
		return holders, err
	case len(contenders) == 0:
		return nil, exitf(exitNotFound, "no one holds %q: %s", path, a.explainVacancy(ctx, c, path))
	case token != 0:
		return nil, exitf(exitNotFound, "no holder of %q has the token %d", path, token)
	default:
		return nil, exitf(exitNotFound, "no one holds %q", path)
	}
}

// describeHolders names the lock and, if it can find out, who has it.
func describeHolders(ctx context.Context, c *client.Client, path string) string {
	contenders, _ := contendersOf(ctx, c, path) // after an error there are none
	holders := holdersAmong(contenders, 0)
	if len(holders) == 0 {
		return strconv.Quote(path)
	}
	first := holders[0]
	who := append([]string{fmt.Sprint("token ", first.Token)}, owner{first.Host, first.PID, first.Label}.phrases()...)
	if len(holders) > 1 {
		who = append(who, fmt.Sprintf("and %d more", len(holders)-1))
	}
	return fmt.Sprintf("%q, held by %s", path, strings.Join(who, ", "))
}
