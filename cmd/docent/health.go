package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/internal/syntax"
)

func (a *app) healthCommand() *cobra.Command {
	var all bool
	cmd := a.command("health", "Try each server, and say whether the ensemble commits writes", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			return a.untilInterrupted(ctx, func(ctx context.Context) error {
				servers, err := a.examineAll(ctx)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
				h := judge(servers)
				if err := a.printHealth(h); err != nil {
					return err
				}
				switch {
				case h.Status == healthy, h.Status == degraded && !all:
					return nil
				case h.Status == loginRefused:
					return &exitError{status: exitDenied}
				}
				return &exitError{status: exitUnavailable}
			})
		})
	cmd.Flags().BoolVar(&all, "all", false, "fail unless every server commits a write")
	return cmd
}

// examineAll tries the servers side by side, within one --timeout.
func (a *app) examineAll(ctx context.Context) ([]serverHealth, error) {
	opts, err := a.readOptions(ctx)
	if err != nil {
		return nil, err
	}
	names, chroot, err := syntax.ParseConnectString(a.servers)
	if err != nil {
		return nil, err
	}
	e := examiner{chroot: chroot, options: opts, tls: a.secure, patience: a.timeout}
	ctx, cancel := a.limit(ctx)
	defer cancel()
	found := make([][]serverHealth, len(names))
	var exams sync.WaitGroup
	for i, name := range names {
		exams.Go(func() {
			addresses := addressesOf(ctx, name)
			found[i] = make([]serverHealth, len(addresses))
			for j, address := range addresses {
				exams.Go(func() { found[i][j] = e.examine(ctx, name, address) })
			}
		})
	}
	exams.Wait()
	servers := slices.Concat(found...)
	for _, s := range servers {
		if statusOf(s.err) == exitUsage { // the flags are at fault, and not the server
			return nil, s.err
		}
	}
	return servers, nil
}

type verdict string

const (
	healthy      verdict = "healthy"
	degraded     verdict = "degraded"
	noQuorum     verdict = "no quorum"
	loginRefused verdict = "login refused"
	unreachable  verdict = "unreachable"
)

type health struct {
	Status  verdict        `json:"status"`
	Summary string         `json:"summary"`
	Servers []serverHealth `json:"servers"`
}

func judge(servers []serverHealth) health {
	var commit, standalone int
	for _, s := range servers {
		if s.Commits {
			commit++
		}
		if s.Role == "standalone" {
			standalone++
		}
	}
	some := func(is func(serverHealth) bool) bool { return slices.ContainsFunc(servers, is) }
	h := health{healthy, fmt.Sprintf("writes commit through %d of %s", commit, count(len(servers), "server")), servers}
	switch {
	case commit == len(servers):
	case commit > 0:
		h.Status = degraded
	case some(func(s serverHealth) bool { return statusOf(s.err) == exitDenied }):
		h.Status, h.Summary = loginRefused, "no write could be tried; see \"docent help connecting\""
	case some(func(s serverHealth) bool { return s.lacksQuorum }):
		h.Status, h.Summary = noQuorum, "no server that answers can commit a write"
	default:
		h.Status, h.Summary = unreachable, "no server could be used, so it is not known whether there is a quorum"
	}
	if standalone > 0 && len(servers) > 1 {
		h.Summary += "; but a standalone server shares no data with other servers, so check the list"
	}
	return h
}

func (a *app) printHealth(h health) error {
	if a.json {
		return a.printJSON(h)
	}
	_, err := fmt.Fprintf(a.stdout, "%s%s: %s\n", tableOf(h.Servers), h.Status, h.Summary)
	return err
}

type serverHealth struct {
	Server         string  `json:"server"`
	Address        string  `json:"address,omitempty"` // if the name stands for several servers
	Role           string  `json:"role,omitempty"`
	Latency        float64 `json:"latency_seconds,omitempty"`
	Commits        bool    `json:"commits"`
	Commit         float64 `json:"commit_seconds,omitempty"`
	SessionTimeout float64 `json:"session_timeout_seconds,omitempty"`
	Problem        string  `json:"problem,omitempty"`

	err         error
	lacksQuorum bool
}

func (serverHealth) header() []string {
	return []string{"SERVER", "ROLE", "LATENCY", "WRITE", "SESSION-TIMEOUT", "PROBLEM"}
}

func (s serverHealth) cells() []string {
	duration := func(seconds float64) string {
		if seconds == 0 {
			return ""
		}
		return time.Duration(seconds * float64(time.Second)).Round(10 * time.Microsecond).String()
	}
	server, write := s.Server, "no"
	if s.Address != "" {
		server += " at " + s.Address
	}
	if s.Commits {
		write = "commits in " + duration(s.Commit)
	}
	return []string{server, s.Role, duration(s.Latency), write, duration(s.SessionTimeout), s.Problem}
}
