package configwatch

import (
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
)

// Why a configuration or a publication is refused. Match them with [errors.Is].
var (
	ErrMissing    = client.ErrNoNode
	ErrBadVersion = client.ErrBadVersion
	ErrExists     = client.ErrNodeExists
	ErrEmpty      = errors.New("the document is empty")
	// ErrInvalid is matched by every [DocumentError].
	ErrInvalid = errors.New("invalid configuration")
)

// A DocumentError says why a document was refused. Its text has none of the
// document's values, which may be secrets, unless a validation function put them
// there. The error that it wraps may have some.
type DocumentError struct {
	Path   string // of the document; of the first, if the merged whole is at fault
	Line   int    // from 1; 0 if unknown
	Key    string // such as "db.hosts[2]", if known
	Reason string

	cause error
}

func (e *DocumentError) Error() string {
	text := ErrInvalid.Error()
	if e.Path != "" {
		text += fmt.Sprintf(" %q", e.Path)
	}
	if e.Line > 0 {
		text += fmt.Sprintf(", line %d", e.Line)
	}
	if e.Key != "" {
		text += fmt.Sprintf(", key %q", e.Key)
	}
	return text + ": " + e.Reason
}

// Is matches [ErrInvalid].
func (e *DocumentError) Is(target error) bool { return target == ErrInvalid }

func (e *DocumentError) Unwrap() error { return e.cause }

// refuse is for a cause whose text is fit to show.
func refuse(path string, line int, cause error) *DocumentError {
	return &DocumentError{Path: path, Line: line, Reason: cause.Error(), cause: cause}
}
