package configwatch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch/internal/tree"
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

// A DocumentError says why a document was refused. Its text has none of the document's
// values, which may be secrets, unless a validation function put them there. A key that may
// be a mistyped value, as in {password:secret}, is cut short. Quotations and the document's
// words are removed from other code's errors. Unwrap gives the original, which may have values.
type DocumentError struct {
	Path   string // of the znode, or "$NAME" for a variable; the first path, if the merged whole is at fault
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
func refuse(path string, cause error) *DocumentError {
	return &DocumentError{Path: path, Reason: cause.Error(), cause: cause}
}

var lineMention = regexp.MustCompile(`(?i)\bline (\d+):?`)

// explain makes a [*DocumentError] of a format's failure on text, which is at path unless
// the error knows better. Other code's errors lose whatever they may quote from the text.
func explain(path string, text []byte, err error) error {
	var own *DocumentError
	var inner *tree.Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &own):
		return &DocumentError{cmp.Or(own.Path, path), own.Line, own.Key, own.Reason, own.cause}
	case errors.As(err, &inner):
		return &DocumentError{cmp.Or(inner.Path, path), inner.Line, inner.Key, inner.Reason, inner.Cause}
	}
	message, line := err.Error(), 0
	if mention := lineMention.FindStringSubmatch(message); mention != nil {
		line, _ = strconv.Atoi(mention[1])
	}
	reason := tree.Redact(lineMention.ReplaceAllString(message, ""), string(text))
	if tree.IsGzip(text) {
		reason += "; the data is gzip"
	}
	return &DocumentError{Path: path, Line: line, Reason: reason, cause: err}
}
