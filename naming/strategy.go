package naming

// A Strategy is a [Picker] that makes the final choice. Each heeds weights.
type Strategy int

const (
	// RoundRobin gives the candidates turns, and spreads those of a heavy one among
	// the others'. It is the default.
	RoundRobin Strategy = iota
	// Random draws a candidate for each call.
	Random
	// ByKey gives calls with the same key to the same instance, in every process.
	// When an instance comes, goes or fails, only its own keys move. Calls without
	// a key are picked for at random.
	//
	// Keys follow an instance's ID, so register with a fixed ID if they should outlast a restart. Each
	// process has its own failure reports and sees changes at its own time. So where only one instance
	// may ever work on a key, use package shard.
	//
	// The rule is the same in every version, and other languages can follow it:
	//
	//  1. Hash the bytes of the key, and of each instance's ID, with 64-bit FNV-1a.
	//  2. Seed SplitMix64 with each hash. Its first 16 outputs are the positions of that key or
	//     instance.
	//  3. Subtract each of the key's positions from each of the instance's, modulo 2^64. The least of
	//     those 256 results is the instance's distance.
	//  4. Its score is the distance divided by its weight, in 64-bit floating point. The lowest score
	//     wins, and in a tie the lowest ID.
	ByKey
)

// Prepare implements [Picker].
func (s Strategy) Prepare(candidates Candidates) PickFunc {
	switch s {
	case ByKey:
		return newKeyTable(candidates).pick
	case Random:
		return newUrn(candidates).pickAtRandom
	default:
		return newRotation(candidates).pick
	}
}
