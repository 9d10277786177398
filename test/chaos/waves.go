package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A fault is one entry of a schedule.
type fault struct {
	kind   *faultKind
	target int           // a member, a keeper, or a server by its role when the wave begins: 0 is the leader
	after  time.Duration // the start of its wave
	lasts  time.Duration
}

func (f fault) String() string {
	var target string
	switch f.kind.aim {
	case aFollower:
		target = fmt.Sprint(" ", f.target)
	case anyMember, anExposedMember:
		target = fmt.Sprint(" (client ", f.target, ")")
	case aKeeper:
		target = fmt.Sprint(" (keeper ", f.target, ")")
	}
	if f.lasts == 0 {
		return fmt.Sprintf("%s%s at +%v", f.kind.name, target, f.after)
	}
	return fmt.Sprintf("%s%s at +%v for %v", f.kind.name, target, f.after, f.lasts)
}

// A wave is faults that overlap. Everything must recover before the next begins.
type wave []fault

func (w wave) String() string {
	texts := make([]string, len(w))
	for i, f := range w {
		texts[i] = f.String()
	}
	return strings.Join(texts, "; ")
}

// An aim says what a kind of fault can strike.
type aim int

const (
	theLeader aim = iota
	aFollower
	everyServer
	anyMember
	anExposedMember
	aKeeper
	theTree
)

func (a aim) atServers() bool { return a <= everyServer }

func (a aim) pick(rng *rand.Rand) int {
	switch a {
	case aFollower:
		return 1 + rng.IntN(2)
	case anyMember:
		return rng.IntN(shelteredMembers + exposedMembers)
	case anExposedMember:
		return shelteredMembers + rng.IntN(exposedMembers)
	}
	return 0
}

// clashes reports whether the end of one fault could undo the other.
func (f fault) clashes(g fault) bool {
	a, b := f.kind.aim, g.kind.aim
	switch {
	case f.kind == g.kind:
		return true
	case a.atServers() && b.atServers():
		return f.target == g.target || a == everyServer || b == everyServer
	}
	return a == anyMember && b == anyMember && f.target == g.target && (f.kind.silences && g.kind.silences || f.kind.narrows && g.kind.narrows)
}

const (
	// calm is the least healthy time after a wave.
	calm = time.Second
	// recovery is about how long a wave takes to wear off.
	recovery = 2 * time.Second
)

// A climate says what a schedule is drawn from.
type climate struct {
	kinds   []*faultKind
	least   int           // faults that a wave deals, besides those of servers and keepers; it deals up to three more
	timeout time.Duration // the shortest session timeout
}

// ensembleClimate is for real servers.
func ensembleClimate(timeout time.Duration) climate {
	return climate{kinds: slices.Concat(faultKinds, keeperFaultKinds), least: 2, timeout: timeout}
}

func (c climate) without(unwanted func(*faultKind) bool) climate {
	c.kinds = slices.DeleteFunc(slices.Clone(c.kinds), unwanted)
	return c
}

// schedule depends on the climate and its arguments alone, and a longer one starts with the shorter.
func (c climate) schedule(seed uint64, duration time.Duration) (waves []wave) {
	rng, timeout := rand.New(rand.NewPCG(seed, 0)), c.timeout
	ofServers := deck{kinds: c.without(func(k *faultKind) bool { return !k.aim.atServers() || k == strandedWrites }).kinds}
	others := deck{kinds: c.without(func(k *faultKind) bool { return k.aim.atServers() || k.aim == aKeeper }).kinds}
	planned := time.Duration(0)
	for planned < duration {
		// Every fourth wave spares the servers, since a new leader renews every session,
		// and so that the shortest run measures G2. Stranded writes need the other servers to be
		// sound, so they have waves of their own, of which the first comes early.
		var w wave
		switch {
		case len(waves)%12 == 1 && slices.Contains(c.kinds, strandedWrites):
			w = wave{strandedWrites.draw(rng, timeout)}
		case len(waves)%4 != 0 && len(ofServers.kinds) > 0:
			w = ofServers.deal(nil, 1+rng.IntN(2), rng, timeout)
		}
		w = append(w, c.keeperFaults(w, rng)...)
		w = others.deal(w, c.least+rng.IntN(4), rng, timeout)
		var length time.Duration
		for _, f := range w {
			length = max(length, f.after+f.lasts)
		}
		waves, planned = append(waves, w), planned+length+tempoFor(timeout).stretch(recovery+calm)
	}
	return waves
}

// keeperFaults returns those that G2 covers on top of the faults of the servers.
func (c climate) keeperFaults(ofServers wave, rng *rand.Rand) (w wave) {
	timeout := keeperTimeout(c.timeout)
	for keeper, k := range keeperFaultKinds {
		f := k.draw(rng, c.timeout)
		f.target = keeper
		burden := append(wave{f}, ofServers...).burden(keeper, timeout)
		if k.silences {
			burden += f.lasts
		}
		if burden < timeout/3 && slices.Contains(c.kinds, k) {
			w = append(w, f)
		}
	}
	return w
}

// A deck deals each of its kinds once before it deals any again.
type deck struct{ kinds, left []*faultKind }

// deal adds up to n faults to a wave. One that clashes goes to the bottom.
func (d *deck) deal(w wave, n int, rng *rand.Rand, timeout time.Duration) wave {
	for range n {
		if len(d.left) == 0 {
			d.left = slices.Clone(d.kinds)
			rng.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
		}
		f := d.left[0].draw(rng, timeout)
		d.left = d.left[1:]
		if slices.ContainsFunc(w, f.clashes) {
			d.left = append(d.left, f.kind)
		} else {
			w = append(w, f)
		}
	}
	return w
}

func (k *faultKind) draw(rng *rand.Rand, timeout time.Duration) fault {
	f := fault{kind: k, target: k.aim.pick(rng), after: tempoFor(timeout).stretch(time.Duration(rng.IntN(1000)) * time.Millisecond)}
	switch k.aim {
	case anyMember:
		timeout = memberTimeout(f.target, timeout)
	case aKeeper:
		timeout = keeperTimeout(timeout)
	}
	timeouts := k.shortest + rng.Float64()*(k.longest-k.shortest)
	f.lasts = time.Duration(timeouts * float64(timeout)).Round(time.Millisecond)
	return f
}
