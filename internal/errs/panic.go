package errs

import (
	"fmt"
	"runtime/debug"
)

// A Panic is what a user's function has panicked with, and where.
type Panic struct {
	Value any
	Stack []byte
}

// Catch calls a user's function, and turns a panic into an error. It then also returns the Panic.
func Catch(fn func() error) (panicked *Panic, err error) {
	defer func() {
		if value := recover(); value != nil {
			panicked = &Panic{value, debug.Stack()}
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	return nil, fn()
}
