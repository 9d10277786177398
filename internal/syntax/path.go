// Package syntax checks the two texts that users give a client: paths and
// connect strings.
package syntax

import (
	"errors"
	"fmt"
	"strings"
)

// ErrInvalidPath is matched by every error of ValidatePath.
var ErrInvalidPath = errors.New("invalid path")

// ValidatePath applies the server's rules, which are stricter than the driver's.
func ValidatePath(path string) error {
	if path == "/" {
		return nil
	}
	rest, absolute := strings.CutPrefix(path, "/")
	switch {
	case !absolute:
		return fmt.Errorf("%w: it must start with a slash", ErrInvalidPath)
	case strings.HasSuffix(rest, "/"):
		return fmt.Errorf("%w: it must not end with a slash", ErrInvalidPath)
	}
	for segment := range strings.SplitSeq(rest, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return fmt.Errorf("%w: it has the segment %q", ErrInvalidPath, segment)
		}
	}
	for at, r := range path { // invalid UTF-8 reads as U+FFFD
		if r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0 {
			return fmt.Errorf("%w: ZooKeeper does not allow the character %U, at byte %d", ErrInvalidPath, r, at)
		}
	}
	return nil
}

// Child returns the path of a child of dir. Unlike path.Join it cleans nothing, so
// a bad name stays bad, and the name may be the start of a sequential one.
func Child(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// Parent returns the path of a node's parent, or of the parent of a sequential node
// whose name is yet to be completed.
func Parent(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 1)] }
