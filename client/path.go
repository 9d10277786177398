package client

import (
	"strings"

	"github.com/zkdocent/docent/internal/syntax"
)

// ValidatePath returns an error that matches [ErrInvalidPath] and says what is
// wrong, unless ZooKeeper accepts path.
func ValidatePath(path string) error { return syntax.ValidatePath(path) }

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
