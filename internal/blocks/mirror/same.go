package mirror

import "github.com/zkdocent/docent/client"

// SameNode reports whether two stats are of one node. A rebuilt ensemble uses zxids over again, so
// they are only ever compared for equality, and together with the time.
func SameNode(a, b client.Stat) bool { return a.Czxid == b.Czxid && a.Created.Equal(b.Created) }

func sameData(a, b client.Stat) bool {
	return SameNode(a, b) && a.Mzxid == b.Mzxid && a.Modified.Equal(b.Modified)
}

// sameEntry takes any two errors for the same, as a reader can do nothing with either.
func sameEntry(a, b *client.Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (a.Err == nil) == (b.Err == nil) && sameData(a.Stat, b.Stat)
}
