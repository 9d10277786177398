package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zkdocent/docent/internal/syntax"
)

// Settings are what all the connections of one client have in common. They do not
// change once the client exists.
type Settings struct {
	Root           string // the chroot, or empty
	ACL            []ACL  // of a new node whose request has none
	NoContainers   bool   // ContainerParents creates persistent nodes
	MaxRequestSize int
}

// CheckPath refuses a request whose path ZooKeeper does not allow.
func (r *Request) CheckPath() error {
	if r.Op == Create && r.Mode.Sequential() { // The server completes the name.
		return syntax.ValidatePath(r.Path + "0")
	}
	return syntax.ValidatePath(r.Path)
}

// CheckSize refuses a request that is too large to send. A connection does so too,
// but this needs none.
func (s *Settings) CheckSize(req Request) error {
	req = s.resolve(req)
	return checkSize(req.bodySize(), s.MaxRequestSize)
}

// resolve returns req as the server is to see it. It shares no Ops with req.
func (s *Settings) resolve(req Request) Request {
	req.Ops = slices.Clone(req.Ops)
	for i, op := range req.Ops {
		req.Ops[i] = s.resolve(op)
	}
	switch {
	case req.Op == Multi:
		return req
	case req.absolute: // The path stays as it is.
	case req.Path == "/" && s.Root != "" && !req.Mode.Sequential():
		req.Path = s.Root
	default:
		req.Path = s.Root + req.Path
	}
	if req.Op == Create && req.ACL == nil {
		req.ACL = s.ACL
	}
	if req.Data == nil { // Java's readers throw on null data.
		req.Data = []byte{}
	}
	return req
}

// userPath takes the chroot off one of the server's paths.
func (s *Settings) userPath(path string) string { return cmp.Or(strings.TrimPrefix(path, s.Root), "/") }
