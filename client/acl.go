package client

import (
	"context"
	"crypto/sha1" //nolint:gosec // ZooKeeper's digest scheme prescribes it
	"encoding/base64"

	"github.com/zkdocent/docent/internal/wire"
)

// A Perm is a set of permissions.
type Perm int32

// Creating and deleting a node need permission on its parent.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// An ACL is one entry of a node's access control list.
type ACL struct {
	Perms  Perm
	Scheme string
	ID     string
}

// WorldACL grants perms to everyone.
func WorldACL(perms Perm) ACL { return ACL{perms, "world", "anyone"} }

// CreatorACL grants perms to the identities of the client that sets it.
//
// The client's IP address is not among them. This entry makes each new node larger in the servers'
// log; see [WithMaxRequestSize].
func CreatorACL(perms Perm) ACL { return ACL{perms, "auth", ""} }

// DigestACL grants perms to clients that use [WithDigestAuth] with the same
// user and password.
//
// It assumes that the servers hash passwords with SHA-1, which is their default. With another
// DigestAuthenticationProvider.digestAlg, use [CreatorACL] or write the entry yourself.
func DigestACL(perms Perm, user, password string) ACL {
	digest := sha1.Sum([]byte(user + ":" + password)) //nolint:gosec // as above
	return ACL{perms, "digest", user + ":" + base64.StdEncoding.EncodeToString(digest[:])}
}

// SASLACL grants perms to clients that log in [WithSASL] under that name: a DIGEST-MD5
// user, or a Kerberos principal in the form that the servers give it, as in "app/host@REALM".
//
// Servers can be set to remove a principal's host or realm. [Client.WhoAmI] shows the form to use.
func SASLACL(perms Perm, name string) ACL { return ACL{perms, "sasl", name} }

func toWireACL(acl []ACL) []wire.ACL {
	entries := make([]wire.ACL, len(acl))
	for i, entry := range acl {
		entries[i] = wire.ACL{Perms: int32(entry.Perms), Scheme: entry.Scheme, ID: entry.ID}
	}
	return entries
}

// GetACL returns a node's access control list.
func (o *operations) GetACL(ctx context.Context, path string) ([]ACL, Stat, error) {
	reply, err := o.do(ctx, "get ACL", wire.Request{Op: wire.GetACL, Path: path})
	var acl []ACL
	for _, entry := range reply.ACL {
		acl = append(acl, ACL{Perm(entry.Perms), entry.Scheme, entry.ID})
	}
	return acl, Stat(reply.Stat), err
}

// SetACL replaces a node's access control list, if version is its
// [Stat.ACLVersion] or [AnyVersion].
func (o *operations) SetACL(ctx context.Context, path string, acl []ACL, version int32) (Stat, error) {
	reply, err := o.do(ctx, "set ACL", wire.Request{Op: wire.SetACL, Path: path, ACL: toWireACL(acl), Version: version})
	return Stat(reply.Stat), err
}
