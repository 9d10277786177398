package naming

import (
	"errors"

	"github.com/zkdocent/docent/naming/internal/balancer"
	"github.com/zkdocent/docent/recipes"
)

var (
	// ErrInvalid refuses a name, an ID or an instance, and says why. Like any bad argument, it
	// matches [client.ErrBadArguments].
	ErrInvalid = balancer.ErrInvalid
	// ErrNoInstance means that a service has no instance that takes requests.
	ErrNoInstance = errors.New("no instance is available")
	// ErrPicker means that a picker has panicked, or returned what it must not.
	ErrPicker = errors.New("the picker has failed")
	// ErrTaken means that someone else is registered under the same ID.
	ErrTaken = recipes.ErrTaken
	// ErrStopped means that what was called has been closed.
	ErrStopped = recipes.ErrStopped
)
