package main

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest"
)

func noWorkload(context.Context, *run) error { return nil }

// fatal returns a wave that harms the first keeper for longer than its session in a soundPlan.
func fatal(inflict func(context.Context, *run, fault) error) wave {
	return wave{{kind: &faultKind{name: "fatal", aim: aKeeper, inflict: inflict}, lasts: keeperTimeout(defaultTimeout)}}
}

// hiddenOutage passes for harmless, as traffic that holds renewals up would.
func hiddenOutage(ctx context.Context, r *run, f fault) error {
	r.victim(f).proxy.BlackHole(zktest.Both)
	defer r.victim(f).proxy.Heal()
	return usualTraffic(ctx, r, f)
}

func TestCatchesANeedlessLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.ErrorIs(t, soundPlan(t, noWorkload, fatal(hiddenOutage)).run(t.Context()), errNeedlessLoss)
	})
}

// It is not parallel, since the check for leaks sees the goroutines of the whole process.
func TestExcusedLossesProveNothing(t *testing.T) {
	for name, inflict := range map[string]func(context.Context, *run, fault) error{
		"a long outage": blackHole(zktest.Both),
		"a stall": func(ctx context.Context, r *run, f fault) error {
			r.gauges[0].proxy.BlackHole(zktest.Both)
			defer r.gauges[0].proxy.Heal()
			return hiddenOutage(ctx, r, f)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				require.ErrorContains(t, soundPlan(t, noWorkload, fatal(inflict)).run(t.Context()), "0 holds were tested under G2")
			})
		})
	}
}

func TestBurden(t *testing.T) {
	t.Parallel()
	timeout := keeperTimeout(localTimeout)
	at := func(a aim) fault { return fault{kind: &faultKind{aim: a}} }
	narrow := fault{kind: &faultKind{aim: aKeeper, narrows: true}}
	for name, c := range map[string]struct {
		wave    wave
		covered bool
	}{
		"other clients":                {wave{at(anyMember), at(anExposedMember), at(theTree)}, true},
		"a follower and a narrow link": {wave{at(aFollower), narrow}, true},
		"both followers":               {wave{at(aFollower), at(aFollower)}, false},
		"the leader":                   {wave{at(theLeader)}, false},
		"every server":                 {wave{at(everyServer)}, false},
	} {
		assert.Equal(t, c.covered, c.wave.burden(0, timeout) < timeout/3, name)
	}
}
