package client

import (
	"fmt"
	"strings"
)

// ValidatePath returns an error that matches [ErrInvalidPath] and says what is
// wrong, unless ZooKeeper accepts path.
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

// A chroot is the prefix of every path that a client sends. It may be empty.
type chroot string

// resolve checks a user's path and returns the server's.
func (root chroot) resolve(path string) (string, error) {
	if err := ValidatePath(path); err != nil {
		return "", err
	}
	if path == "/" && root != "" {
		return string(root), nil
	}
	return string(root) + path, nil
}

// resolvePrefix is resolve for a path to which the server appends a number.
func (root chroot) resolvePrefix(path string) (string, error) {
	return string(root) + path, ValidatePath(path + "0")
}

// strip turns the server's path into the user's.
func (root chroot) strip(path string) string {
	if path == string(root) {
		return "/"
	}
	return strings.TrimPrefix(path, string(root))
}

func child(dir, name string) string {
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// split is like path.Split, but the directory is a valid path.
func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 1)], path[slash+1:]
}
