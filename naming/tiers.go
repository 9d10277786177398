package naming

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The metadata keys of an instance's zone and weight. They are Spring Cloud's.
const (
	ZoneKey   = "zone"
	WeightKey = "weight"
)

// A tiered picker sorts candidates into tiers, and lets the next picker choose
// from the first tier in which it finds one.
type tiered struct {
	split func(Candidates) []Candidates // returns copies, which Prepare may change
	next  Picker
}

func (t *tiered) Prepare(candidates Candidates) PickFunc {
	tiers := slices.DeleteFunc(t.split(candidates), func(tier Candidates) bool { return tier.Len() == 0 })
	var picks []PickFunc
	for _, tier := range tiers {
		if len(tiers) > 1 { // A lone tier divides nothing, so its candidates stay in that of an outer picker.
			for i := range tier.part {
				tier.part[i].tier = &tier
			}
		}
		picks = append(picks, t.next.Prepare(tier))
	}
	return func(call Call) (Candidate, bool) {
		for _, pick := range picks {
			if c, ok := pick(call); ok {
				return c, true
			}
		}
		return Candidate{}, false
	}
}

// Filter lets next choose only among the instances that keep accepts, even if
// that leaves none. Keep is called when the service changes, not for each pick.
//
// So keep should depend only on the instance.
func Filter(keep func(Instance) bool, next Picker) Picker {
	return &tiered{func(cs Candidates) []Candidates { return []Candidates{cs.Where(keep)} }, next}
}

// PreferZone lets next choose among the instances that have zone under [ZoneKey],
// in any letter case. If there are none, or all have failed, it chooses among the
// others. An empty zone prefers none.
//
// Calls return to the zone as soon as one of its instances is back, even if that one then gets them
// all. If every instance in every zone has failed, the preferred zone is used.
//
// A [Transport] also leaves the zone when three requests have reached their deadline there, and no
// instance has answered since they began. It tries the zone again after the cooldown, and leaves at
// the first miss if that still hangs. It turns to the spares of [Weighted] in the same way.
func PreferZone(zone string, next Picker) Picker {
	zone = strings.TrimSpace(zone)
	near := func(in Instance) bool {
		return zone == "" || strings.EqualFold(strings.TrimSpace(in.Metadata[ZoneKey]), zone)
	}
	far := func(in Instance) bool { return !near(in) }
	return &tiered{func(cs Candidates) []Candidates { return []Candidates{cs.Where(near), cs.Where(far)} }, next}
}

// Weighted is [WeightedBy] with the number under [WeightKey], rounded up. If that
// is missing, negative or not a number, the weight is 1 as in Spring Cloud, or 100
// for an instance that Dubbo has registered.
//
// Write 1 and 9 rather than 0.1 and 0.9. A weight of 0 makes a spare, and the order of pickers
// matters for spares. PreferZone(zone, Weighted(next)) uses the zone's spares before it leaves the
// zone, and Weighted(PreferZone(zone, next)) uses the other zones first.
//
// A Spring Cloud service sets its zone and weight under spring.cloud.zookeeper.discovery.metadata.
// Spring's own balancer treats a weight of 0 as 1. For Dubbo, Docent sees only the metadata in the
// instance's record, and not an interface's URL, a governance rule or the warm-up.
func Weighted(next Picker) Picker { return WeightedBy(weightOf, next) }

// WeightedBy makes next give each instance a share of the calls in proportion to
// its weight, which is capped at [math.MaxInt32]. One of weight 0 or less gets calls
// only if no other can. Weight is called when the service changes, not for each pick.
//
// So weight should depend only on the instance.
func WeightedBy(weight func(Instance) int, next Picker) Picker {
	return &tiered{func(cs Candidates) []Candidates {
		var serving, spare []Candidate
		for c := range cs.All() {
			w := weight(c.Instance())
			c.weight = uint64(min(max(w, 1), math.MaxInt32))
			if w > 0 {
				serving = append(serving, c)
			} else {
				spare = append(spare, c)
			}
		}
		return []Candidates{{part: serving}, {part: spare}}
	}, next}
}

func weightOf(in Instance) int {
	weight, err := strconv.ParseFloat(strings.TrimSpace(in.Metadata[WeightKey]), 64)
	switch {
	case (err == nil || errors.Is(err, strconv.ErrRange)) && weight >= 0:
		return int(min(math.Ceil(weight), math.MaxInt32))
	case bytes.Contains(in.Payload, []byte(dubboClass)):
		return 100
	}
	return 1
}

// Shortlist is for a load balancer that makes its own choice, such as gRPC's. It
// returns the available instances that the registry's [Filter], [PreferZone] and
// [Weighted] would offer first, sorted by ID. It does not call a picker of your
// own, or any picker inside one.
func (r *Registry) Shortlist(instances []Instance) (shortlist []Instance, err error) {
	defer recoverPicker(r.client.Logger(), &err)
	var available []Candidate
	for _, in := range instances {
		if in.Available() {
			available = append(available, Candidate{entry: &entry{Instance: in}, weight: 1})
		}
	}
	slices.SortFunc(available, func(a, b Candidate) int { return strings.Compare(a.entry.ID, b.entry.ID) })
	for c := range firstTier(r.options.picker, Candidates{part: available}).All() {
		shortlist = append(shortlist, c.Instance())
	}
	return shortlist, nil
}

func firstTier(picker Picker, candidates Candidates) Candidates {
	t, ok := picker.(*tiered)
	if !ok {
		return candidates
	}
	for _, tier := range t.split(candidates) {
		if first := firstTier(t.next, tier); first.Len() > 0 {
			return first
		}
	}
	return Candidates{}
}
