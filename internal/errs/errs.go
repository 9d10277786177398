// Package errs matches an error against several others, and makes one of a
// context that has ended.
package errs

import (
	"errors"
	"slices"
)

// IsAny reports whether err matches one of the targets.
func IsAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// Ignore returns err, or nil if it matches one of the harmless errors.
func Ignore(err error, harmless ...error) error {
	if IsAny(err, harmless...) {
		return nil
	}
	return err
}
