package counter

import "github.com/zkdocent/docent/client"

// Waiting returns how many calls wait for a write.
func (c *Counter) Waiting() int { return c.writer.Waiting() }

// SwapAt returns the steps of a write to a node that was seen at version.
func (c *Counter) SwapAt(version int32) []client.Op {
	return (&store{cell: c.cell}).swap(snapshot{stat: client.Stat{Version: version}}, 1)
}
