// Package errs holds the sentinel errors that package rlock exports and documents.
package errs

import (
	"errors"
	"fmt"
)

// The outcomes that a caller treats differently.
var (
	ErrBusy        = errors.New("busy")
	ErrNotHeld     = errors.New("not held")
	ErrLost        = errors.New("hold lost")
	ErrDeadlock    = errors.New("would deadlock")
	ErrUnavailable = errors.New("redis unavailable")
	ErrClosed      = errors.New("client closed")
	ErrInvalid     = errors.New("invalid")
)

// ErrSilent is the ErrUnavailable of a server that said nothing.
var ErrSilent = Because(ErrUnavailable, "no answer in time")

// Because gives a sentinel its reason.
func Because(sentinel error, reason string) error {
	return fmt.Errorf("%w: %s", sentinel, reason)
}

// Invalidf is ErrInvalid with its reason.
func Invalidf(format string, args ...any) error {
	return Because(ErrInvalid, fmt.Sprintf(format, args...))
}

// Unavailable is ErrUnavailable with its cause.
func Unavailable(cause error) error {
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// During names the action and the lock that an error came from. It keeps nil.
func During(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("rlock: %s %.200q: %w", action, name, err)
}
