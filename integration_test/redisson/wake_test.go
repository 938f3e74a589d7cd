package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// fallingAsleep lets a waiter make the attempt that follows its subscription.
	fallingAsleep = 150 * time.Millisecond
	// promptly is well before the next timer of a waiter that has just fallen asleep. Go's is a second
	// away, which testSpinLock confirms, and Java sleeps for the holder's long lease or for ever.
	promptly = 450 * time.Millisecond
)

// A blockage is a waiter that cannot go on, and what lets it.
type blockage struct {
	name    string
	wait    func() <-chan answer
	unblock func()
	cleanUp func()
}

// play returns how long the waiter took to go on once it could.
func (c cell) play(t *testing.T, b blockage) time.Duration {
	t.Helper()
	waiting := b.wait()
	c.awaitListener(t, b.name)
	time.Sleep(fallingAsleep)
	requireWaiting(t, waiting, "the waiter did not wait")
	b.unblock()
	unblocked := time.Now()
	await(t, waiting)
	lag := time.Since(unblocked)
	if b.cleanUp != nil {
		b.cleanUp()
	}
	return lag
}

// requireWokenByMessage needs most rounds to be prompt. It plays more of them on a busy machine.
func (c cell) requireWokenByMessage(t *testing.T, block func() blockage) {
	t.Helper()
	const fewest = 3
	var late []time.Duration
	for onTime, start := 0, time.Now(); onTime < max(fewest, len(late)+1); {
		require.Less(t, time.Since(start), patience, "%d waiters woke promptly, and the rest after %v", onTime, late)
		if lag := c.play(t, block()); lag < promptly {
			onTime++
		} else {
			late = append(late, lag)
		}
	}
}

// blocked sets a waiter of the second side against a holder of the first, which then releases.
func (c cell) blocked(t *testing.T, pair conflict, first, second side) blockage {
	name := c.prepare(t, pair.held)
	holder, waiter := first.blocking(t, pair.held, name), second.contender(t, pair.wanted, name)
	return blockage{
		name:    name,
		wait:    func() <-chan answer { return waiter.begin(0) },
		unblock: func() { release(t, holder) },
		cleanUp: func() { release(t, waiter) },
	}
}

func testWakeUps(t *testing.T, c cell) {
	for _, pair := range allConflicts {
		c.bothWays(t, pair.String(), func(t *testing.T, first, second side) {
			c.requireWokenByMessage(t, func() blockage { return c.blocked(t, pair, first, second) })
		})
	}
}

func testForceUnlockWakes(t *testing.T, c cell) {
	for _, pair := range lockConflicts {
		c.bothWays(t, pair.String(), func(t *testing.T, first, second side) {
			c.requireWokenByMessage(t, func() blockage {
				b := c.blocked(t, pair, first, second)
				b.unblock = func() { require.True(t, first.locker(t, pair.held, b.name).forceUnlock(t)) }
				return b
			})
		})
	}
}

func testSpinLock(t *testing.T, c cell) {
	c.checkExclusion(t, conflict{spin, spin})
	// A spin lock announces nothing, so this also shows that promptly tells messages from timers.
	t.Run("Go-polls", func(t *testing.T) {
		until(t, "a waiter is late", func() bool {
			return c.play(t, c.blocked(t, conflict{spin, plain}, c.javaSide(), c.goSide())) > promptly
		})
	})
}
