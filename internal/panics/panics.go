// Package panics turns a panic into an error, so that a bug in one job does not end the process.
package panics

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Error is a recovered panic. It holds no value from a Secret.
type Error struct {
	cause string
	Stack string
}

func (e *Error) Error() string { return "a bug in kongrant caused a panic: " + e.cause }

// Stack returns the stack of the panic that caused an error, or "" if none did.
func Stack(err error) string {
	if panicked, is := errors.AsType[*Error](err); is {
		return panicked.Stack
	}
	return ""
}

// Catch returns what job returns, or an *Error if it panics.
func Catch(job func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error:
			err = cause
		case runtime.Error:
			err = &Error{cause.Error(), string(debug.Stack())}
		default:
			// Any cause but the runtime's own might quote a Secret.
			err = &Error{fmt.Sprintf("a value of type %T", cause), string(debug.Stack())}
		}
	}()
	return job()
}

// Guard returns a job for an errgroup, which ends with an *Error where job panics.
func Guard(job func() error) func() error {
	return func() error { return Catch(job) }
}

// Precompute starts a function from sync.OnceValue or its like in the background. A panic in it is
// left to those who call the function later, for whom it panics again.
func Precompute(once func()) {
	go Catch(func() error { once(); return nil }) //nolint:errcheck // As above.
}
