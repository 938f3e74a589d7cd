// Package expect holds the waits and checks that tests of locks repeat.
// Each must be called on the test's own goroutine.
package expect

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

const (
	// Patience bounds a wait that should end by itself. It is less than the
	// default watchdog period, so no wait is satisfied by a forgotten lock expiring.
	Patience = 20 * time.Second
	// Forever is a lease that outlasts any test.
	Forever = 10 * time.Minute
)

// Eventually repeats read until it returns want.
func Eventually[T any](t testing.TB, want T, read func() T, what string) {
	t.Helper()
	got := read()
	for deadline := time.Now().Add(Patience); !assert.ObjectsAreEqual(want, got) && time.Now().Before(deadline); got = read() {
		time.Sleep(10 * time.Millisecond)
	}
	require.Equal(t, want, got, what)
}

// Receive returns a channel's next value.
func Receive[T any](t testing.TB, from <-chan T, what string) (received T) {
	t.Helper()
	select {
	case received = <-from:
	case <-time.After(Patience):
		require.FailNow(t, "timed out waiting for "+what)
	}
	return received
}

// Ended waits for a context to end with a cause.
func Ended(t testing.TB, ctx context.Context, cause error) { //nolint:revive // the context is the subject
	t.Helper()
	Receive(t, ctx.Done(), "the context to end")
	require.ErrorIs(t, context.Cause(ctx), cause)
}

var kinds = []error{
	rlock.ErrBusy, rlock.ErrNotHeld, rlock.ErrLost, rlock.ErrDeadlock, rlock.ErrUnavailable,
	rlock.ErrClosed, rlock.ErrInvalid, context.Canceled, context.DeadlineExceeded,
}

// Error checks that err matches these errors, and none of the others that a caller tells apart.
func Error(t testing.TB, err error, want ...error) {
	t.Helper()
	for _, kind := range want {
		require.ErrorIs(t, err, kind)
	}
	for _, kind := range kinds {
		if !slices.Contains(want, kind) {
			require.NotErrorIs(t, err, kind)
		}
	}
}

// Result is the outcome of a call that returns a value and an error.
type Result[T any] struct {
	Value T
	Err   error
}

// That takes a call's results.
func That[T any](value T, err error) Result[T] { return Result[T]{value, err} }

// OK returns the value of a call that must have succeeded.
func (r Result[T]) OK(t testing.TB) T {
	t.Helper()
	require.NoError(t, r.Err)
	return r.Value
}

// Is checks that the call succeeded with this value.
func (r Result[T]) Is(t testing.TB, want T) {
	t.Helper()
	require.Equal(t, want, r.OK(t))
}

// Fails checks the call's error as Error does, and that it returned no value.
func (r Result[T]) Fails(t testing.TB, want ...error) {
	t.Helper()
	Error(t, r.Err, want...)
	require.Zero(t, r.Value)
}

// Acquire is a method such as Lock.
type Acquire func(context.Context, ...rlock.Option) (*rlock.Hold, error)

// Pending is an acquire on a goroutine of its own, and so by another owner.
type Pending chan Result[*rlock.Hold]

// Start begins an acquire.
func Start(ctx context.Context, acquire Acquire, opts ...rlock.Option) Pending {
	p := make(Pending, 1)
	go func() { p <- That(acquire(ctx, opts...)) }()
	return p
}

// Granted waits for the hold.
func (p Pending) Granted(t testing.TB) *rlock.Hold {
	t.Helper()
	return Receive(t, p, "the grant").OK(t)
}

// Fails waits for the error, and checks it as Error does.
func (p Pending) Fails(t testing.TB, want ...error) {
	t.Helper()
	Receive(t, p, "the acquire to fail").Fails(t, want...)
}
