package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// watchdog is the default of both libraries.
	watchdog = 30 * time.Second
	// pastWatchdog is how long it takes to be sure that a hold without renewal has expired.
	pastWatchdog = watchdog + 3*time.Second
	// longLease outlasts every test.
	longLease = time.Hour
	// patience bounds every wait. It allows for a dead holder's lease on a busy machine.
	patience = 4 * watchdog
)

// outcome waits for a call of either language to end.
func outcome(t *testing.T, call <-chan answer) answer {
	t.Helper()
	select {
	case reply := <-call:
		return reply
	case <-time.After(patience):
		require.FailNow(t, "no answer", "after %v", patience)
		return answer{}
	}
}

// await waits for a call to succeed, and returns its value.
func await(t *testing.T, call <-chan answer) string {
	t.Helper()
	reply := outcome(t, call)
	require.NoError(t, reply.err)
	return reply.value
}

// requireWaiting fails with the call's error if it has one.
func requireWaiting(t *testing.T, call <-chan answer, otherwise string) {
	t.Helper()
	if len(call) > 0 {
		await(t, call)
		require.FailNow(t, otherwise)
	}
}

// until polls on the test's own goroutine, so that the condition may fail the test.
func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

// got unwraps a result that must not be an error: got(f())(t).
func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }
