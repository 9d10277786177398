package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

func (a *app) statCommand() *cobra.Command {
	return a.command("stat PATH", "Show a znode's owner, ACL, times and versions", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				acl, stat, aclErr := c.GetACL(ctx, args[0])
				if errors.Is(aclErr, client.ErrNoAuth) { // servers before 3.9 tell anyone the rest
					exists, open, err := c.Exists(ctx, args[0])
					if !exists {
						return cmp.Or(err, aclErr)
					}
					stat = open
				} else if aclErr != nil {
					return aclErr
				}
				status := statusOfNode(args[0], stat, acl)
				status.Owner = ownerOf(ctx, c, args[0])
				if a.json {
					return cmp.Or(a.printJSON(status), aclErr)
				}
				return cmp.Or(writeTable(a.stdout, status.fields()), aclErr)
			})
		})
}

// ownerOf returns who a ticket says it is, or nil.
func ownerOf(ctx context.Context, c *client.Client, node string) *owner {
	kind := ticketKind(node)
	if kind == "" {
		return nil
	}
	data, stat, err := c.Get(ctx, node)
	found := znodes.Rule{Takes: kind}.Contenders([]client.Entry{{Path: node, Data: data, Stat: stat, Err: err}})
	if len(found) == 0 {
		return nil
	}
	if who := (owner{found[0].Host, found[0].PID, found[0].Label}); who != (owner{}) {
		return &who
	}
	return nil
}

// An owner is a process, as it describes itself.
type owner struct {
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid,omitempty"`
	Label string `json:"label,omitempty"`
}

// phrases has nothing for what the process has not said.
func (o owner) phrases() (who []string) {
	if o.Host != "" {
		who = append(who, "host "+o.Host)
	}
	if o.PID != 0 {
		who = append(who, fmt.Sprint("pid ", o.PID))
	}
	if o.Label != "" {
		who = append(who, fmt.Sprintf("label %.200q", o.Label))
	}
	return who
}

// sessionName has the form in which servers log a session.
func sessionName(id int64) string { return fmt.Sprintf("0x%x", uint64(id)) }

type nodeStatus struct {
	Path         string     `json:"path"`
	Ephemeral    bool       `json:"ephemeral"`
	Session      string     `json:"session,omitempty"`
	Owner        *owner     `json:"owner,omitempty"`
	Size         int        `json:"size"`
	Children     int        `json:"children"`
	Created      time.Time  `json:"created"`
	Modified     time.Time  `json:"modified"`
	Version      int32      `json:"version"`
	ChildVersion int32      `json:"child_version"`
	ACLVersion   int32      `json:"acl_version"`
	Czxid        int64      `json:"czxid"`
	Mzxid        int64      `json:"mzxid"`
	Pzxid        int64      `json:"pzxid"`
	ACL          []aclEntry `json:"acl,omitempty"`
}

func statusOfNode(path string, stat client.Stat, acl []client.ACL) nodeStatus {
	status := nodeStatus{
		Path: path, Ephemeral: stat.EphemeralOwner != 0, Size: stat.DataLength, Children: stat.NumChildren,
		Created: stat.Created, Modified: stat.Modified,
		Version: stat.Version, ChildVersion: stat.ChildVersion, ACLVersion: stat.ACLVersion,
		Czxid: stat.Czxid, Mzxid: stat.Mzxid, Pzxid: stat.Pzxid,
	}
	if status.Ephemeral {
		status.Session = sessionName(stat.EphemeralOwner)
	}
	for _, entry := range acl {
		status.ACL = append(status.ACL, aclEntryOf(entry))
	}
	return status
}

func (s nodeStatus) fields() []field {
	who := "none; it is not ephemeral"
	if s.Ephemeral {
		who = "session " + s.Session
	}
	if s.Owner != nil {
		who += ", " + strings.Join(s.Owner.phrases(), ", ")
	}
	fields := []field{
		{"path", s.Path}, {"owner", who}, {"size", count(s.Size, "byte")}, {"children", fmt.Sprint(s.Children)},
		{"created", s.Created.Format(time.RFC3339)}, {"modified", s.Modified.Format(time.RFC3339)},
		{"version", fmt.Sprint(s.Version)}, {"child version", fmt.Sprint(s.ChildVersion)}, {"acl version", fmt.Sprint(s.ACLVersion)},
		{"czxid", fmt.Sprint(s.Czxid)}, {"mzxid", fmt.Sprint(s.Mzxid)}, {"pzxid", fmt.Sprint(s.Pzxid)},
	}
	for _, e := range s.ACL {
		fields = append(fields, field{"acl", fmt.Sprintf("%s:%s may %s", e.Scheme, e.ID, cmp.Or(strings.Join(e.Perms, ", "), "do nothing"))})
	}
	return fields
}

type aclEntry struct {
	Scheme string   `json:"scheme"`
	ID     string   `json:"id"`
	Perms  []string `json:"permissions"`
}

// aclEntryOf leaves out a digest's hash. It has no salt, so it gives a weak password away.
func aclEntryOf(acl client.ACL) aclEntry {
	entry := aclEntry{acl.Scheme, acl.ID, []string{}}
	if acl.Scheme == "digest" {
		entry.ID, _, _ = strings.Cut(acl.ID, ":")
	}
	for bit, name := range []string{"read", "write", "create", "delete", "admin"} {
		if acl.Perms&(client.PermRead<<bit) != 0 {
			entry.Perms = append(entry.Perms, name)
		}
	}
	return entry
}
