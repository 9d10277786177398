package tree

import (
	"fmt"
	"strings"
)

// Limits on one source, with its aliases expanded, its lists split and its placeholders filled in. Every
// watcher decodes the same znode, so they bound what one bad write can cost them all.
const (
	maxDepth  = 100
	maxKeys   = 10_000 // of one mapping; the YAML decoder takes quadratic time over them
	maxValues = 1 << 18
	maxBytes  = 16 << 20
	maxSteps  = 300_000 // the dots and brackets in keys, each of which can make a mapping
	maxMarks  = 200_000 // of YAML, before it is parsed
)

var (
	errTooDeep  = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errTooWide  = fmt.Errorf("a mapping has more than %d keys", maxKeys)
	errTooLarge = fmt.Errorf("with its aliases, lists and placeholders expanded, it has more than %d keys and values or %d MiB", maxValues, maxBytes>>20)
	errTooLong  = fmt.Errorf("its keys have more than %d dots and brackets", maxSteps)
)

// A usage is what has been counted against the limits.
type usage struct{ values, bytes, steps int }

func (u *usage) add(values, bytes int) error {
	u.values += values
	u.bytes += bytes
	if u.values > maxValues || u.bytes > maxBytes {
		return errTooLarge
	}
	return nil
}

// count refuses a key or a value that takes its source past a limit.
func (n *node) count(depth int) error {
	if depth > maxDepth {
		return refuse(n.line, errTooDeep)
	}
	if err := n.source.usage.add(1, len(n.value.text)); err != nil {
		return refuse(n.line, err)
	}
	return nil
}

// countKey refuses a key whose path takes its source past a limit.
func (n *node) countKey() error {
	u := &n.source.usage
	u.steps += stepsOf(n.key.text)
	if u.steps > maxSteps {
		return refuse(n.line, errTooLong)
	}
	return nil
}

func stepsOf(path string) int { return strings.Count(path, ".") + strings.Count(path, "[") }
