package memserver

import (
	"crypto/sha1"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"

	"github.com/zkdocent/docent/zktest/internal/jute"
)

const (
	permRead int32 = 1 << iota
	permWrite
	permCreate
	permDelete
	permAdmin
	permAll = 1<<iota - 1
)

// clientAddress is that of every client.
var clientAddress = netip.MustParseAddr("127.0.0.1")

// An acl is one entry of a node's list.
type acl struct {
	perms      int32
	scheme, id string
}

func decodeACL(d *jute.Decoder) []acl {
	return jute.List(d, func() acl { return acl{d.Int32(), d.Text(), d.Text()} })
}

// network reads the ID of the scheme "ip". It is not valid if the ID is not.
func (a acl) network() netip.Prefix {
	id := a.id
	if !strings.Contains(id, "/") {
		id += "/32"
	}
	network, _ := netip.ParsePrefix(id)
	return network
}

func (c *conn) authenticate(scheme, credentials string) code {
	if scheme == "ip" { // which every connection has already
		return ok
	}
	if scheme != "digest" {
		return authFailed
	}
	user, _, _ := strings.Cut(credentials, ":")
	hash := sha1.Sum([]byte(credentials))
	if id := user + ":" + base64.StdEncoding.EncodeToString(hash[:]); !slices.Contains(c.digests, id) {
		c.digests = append(c.digests, id)
	}
	return ok
}

func (c *conn) whoAmI() body {
	identities := body{int32(1 + len(c.digests)), "ip", clientAddress.String()}
	for _, id := range c.digests {
		user, _, _ := strings.Cut(id, ":")
		identities = append(identities, "digest", user)
	}
	return identities
}

// may reports whether the list grants c any of perms.
func (c *conn) may(perms int32, list []acl) bool {
	return slices.ContainsFunc(list, func(a acl) bool {
		return a.perms&perms != 0 && (a.scheme == "world" ||
			a.scheme == "digest" && slices.Contains(c.digests, a.id) ||
			a.scheme == "ip" && a.network().Contains(clientAddress))
	})
}

// resolve returns a list as it is stored: with no entry twice, and with c's identities in place of "auth".
func (c *conn) resolve(list []acl) (stored []acl, _ code) {
	for i, a := range list {
		switch {
		case slices.Contains(list[:i], a):
		case a.scheme == "auth" && len(c.digests) > 0:
			for _, id := range c.digests {
				stored = append(stored, acl{a.perms, "digest", id})
			}
		case a.scheme == "world" && a.id == "anyone",
			a.scheme == "digest" && strings.Count(strings.TrimRight(a.id, ":"), ":") == 1,
			a.scheme == "ip" && a.network().IsValid():
			stored = append(stored, a)
		default:
			return nil, invalidACL
		}
	}
	if len(stored) == 0 {
		return nil, invalidACL
	}
	return stored, ok
}

// getACL shows the hashes of passwords only to a client that may change the list.
func (c *conn) getACL(path string) (body, code) {
	n, result := c.find(path, permRead|permAdmin)
	if result != ok {
		return nil, result
	}
	reply := body{int32(len(n.acl))}
	for _, a := range n.acl {
		user, _, _ := strings.Cut(a.id, ":")
		if a.scheme == "digest" && !c.may(permAdmin, n.acl) {
			a.id = user + ":x"
		}
		reply = append(reply, a.perms, a.scheme, a.id)
	}
	return append(reply, n.stat()), ok
}
