package tree

import "hash/maphash"

// A Place is a part of the Go value, and nil is the whole. It points to the place around it, because a
// copy of a long key for each of many values would take too much memory.
type Place struct {
	outer *Place
	shown string
	hash  uint64
}

var placeSeed = maphash.MakeSeed()

// inner takes a key both as the Go type spells it and as it is written.
func (p *Place) inner(key, shown string) *Place {
	type step struct {
		outer uint64
		key   string
	}
	return &Place{outer: p, shown: shown, hash: maphash.Comparable(placeSeed, step{p.Hash(), key})}
}

// Hash is the same for the same part of the Go value, however a source spells its key.
func (p *Place) Hash() uint64 {
	if p == nil {
		return 0
	}
	return p.hash
}

// String returns the whole key as it is written.
func (p *Place) String() string {
	if p == nil {
		return ""
	}
	return joinKeys(p.outer.String(), p.shown)
}
