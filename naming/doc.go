// Package naming lets services find each other, and the members of a group.
//
// An instance announces itself with [Registry.Register]. Its callers follow the
// service with [Registry.Watch] and pick an instance from memory, or leave both
// to a [Transport]. A [Group] is the same for members that have no address.
//
// The znodes are those of Curator's ServiceDiscovery and GroupMember.
package naming

import (
	"errors"

	"github.com/zkdocent/docent/recipes"
)

var (
	// ErrInvalid refuses a name, an ID or an instance, and says why.
	ErrInvalid = errors.New("invalid")
	// ErrNoInstance means that a service has no instance that takes requests.
	ErrNoInstance = errors.New("no instance is available")
	// ErrTaken means that someone else is registered under the same ID.
	ErrTaken = recipes.ErrTaken
	// ErrStopped means that what was called has been closed.
	ErrStopped = recipes.ErrStopped
)
