package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Spring's keys that say which profiles are active.
const (
	activeKey   = "spring.profiles.active"
	defaultKey  = "spring.profiles.default"
	includeKey  = "spring.profiles.include"
	groupPrefix = "spring.profiles.group."
)

// DefaultProfile is active if no other is.
const DefaultProfile = "default"

// GivenProfiles returns the profiles of the program, or else those of SPRING_PROFILES_ACTIVE.
func GivenProfiles(own []string) []string {
	if len(own) > 0 {
		return own
	}
	list, _ := variable(activeKey)
	return SplitProfiles(list)
}

// SplitProfiles reads a list with commas.
func SplitProfiles(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// A profileKeys reads those keys from the documents that have no condition.
type profileKeys struct {
	documents []*index // weakest first
	filler    *filler
	err       error // the first failure
}

func newProfileKeys(documents []*document, u *usage) *profileKeys {
	k := &profileKeys{filler: newFiller(documents, u)}
	for _, d := range documents {
		k.documents = append(k.documents, newIndex([]*document{d}, u))
	}
	return k
}

// active returns the given profiles, or else those that the documents choose, with all that they bring along.
func (k *profileKeys) active(given []string) (map[string]bool, error) {
	names := slices.Clone(given)
	if len(names) == 0 {
		names = k.strongest(activeKey)
	}
	for _, d := range k.documents { // Spring adds these up.
		names = append(names, k.names(includeKey, d.list(includeKey))...)
	}
	if len(names) == 0 {
		names = k.strongest(defaultKey)
	}
	if len(names) == 0 {
		names = []string{DefaultProfile}
	}
	active := make(map[string]bool)
	for len(names) > 0 && k.err == nil {
		name := names[0]
		names = names[1:]
		if !active[name] {
			active[name] = true
			names = append(names, k.strongest(groupPrefix+name)...)
		}
		if len(active) > maxKeys {
			return nil, refuse(0, fmt.Errorf("more than %d profiles are active", maxKeys))
		}
	}
	return active, k.err
}

// strongest returns the list of the last document that has the key.
func (k *profileKeys) strongest(key string) []string {
	for _, d := range slices.Backward(k.documents) {
		elements := d.list(key)
		err := d.usage.add(0, len(key))
		if err != nil {
			k.err = cmp.Or(k.err, error(refuse(0, err)))
			return nil
		}
		if len(elements) > 0 {
			return k.names(key, elements)
		}
	}
	return nil
}

func (k *profileKeys) names(key string, elements []*node) (names []string) {
	for _, n := range elements {
		text, err := k.filler.fill(n.value.text, 0)
		if err != nil {
			k.err = cmp.Or(k.err, within(key, n.fail(err.Error(), err)))
		}
		names = append(names, SplitProfiles(text)...)
	}
	return names
}
