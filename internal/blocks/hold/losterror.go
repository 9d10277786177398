package hold

import (
	"fmt"
)

// A LostError says that a function ran, but that its hold did not last until it
// returned. It matches [client.ErrLost], and also the function's own error.
type LostError struct {
	Cause  error // why the hold ended
	Result error // what the function returned, which may be nil
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the function ran and returned %v, but its hold did not last: %v", e.Result, e.Cause)
}

func (e *LostError) Unwrap() []error {
	if e.Result == nil {
		return []error{e.Cause}
	}
	return []error{e.Cause, e.Result}
}
