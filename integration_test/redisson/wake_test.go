package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fallingAsleep lets a waiter make the attempt that follows its subscription.
const fallingAsleep = 150 * time.Millisecond

// A blockage is a waiter that cannot go on, and what lets it.
type blockage struct {
	name    string
	wait    func() <-chan answer
	unblock func()
	cleanUp func()
}

// play returns how long the waiter waited in all.
func (c cell) play(t *testing.T, b blockage) time.Duration {
	t.Helper()
	start, waiting := time.Now(), b.wait()
	c.awaitListener(t, b.name)
	time.Sleep(fallingAsleep)
	require.Empty(t, waiting, "the waiter did not wait")
	b.unblock()
	await(t, waiting)
	waited := time.Since(start)
	if b.cleanUp != nil {
		b.cleanUp()
	}
	return waited
}

// requireWokenByMessage needs rounds that end before any timer. A busy machine can spoil a round
// but cannot bring a timer forward, so a slow round is played again.
func (c cell) requireWokenByMessage(t *testing.T, waiter side, block func() blockage) {
	t.Helper()
	const needed = 3
	var slow []time.Duration
	for quick, start := 0, time.Now(); quick < needed; {
		require.Less(t, time.Since(start), patience, "waiters woke only after %v", slow)
		if waited := c.play(t, block()); waited < waiter.beforeAnyTimer {
			quick++
		} else {
			slow = append(slow, waited)
		}
	}
}

// blocked sets a waiter of the second side against a holder of the first, which then releases.
func (c cell) blocked(t *testing.T, pair conflict, first, second side) blockage {
	name := c.prepare(t, pair.held)
	holder, waiter := first.holding(t, pair.held, name), second.contender(t, pair.wanted, name)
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
			c.requireWokenByMessage(t, second, func() blockage { return c.blocked(t, pair, first, second) })
		})
	}
}

func testForceUnlockWakes(t *testing.T, c cell) {
	for _, pair := range lockConflicts {
		c.bothWays(t, pair.String(), func(t *testing.T, first, second side) {
			c.requireWokenByMessage(t, second, func() blockage {
				b := c.blocked(t, pair, first, second)
				b.unblock = func() { require.True(t, first.locker(t, pair.held, b.name).forceUnlock(t)) }
				return b
			})
		})
	}
}

func testSpinLock(t *testing.T, c cell) {
	c.checkExclusion(t, conflict{spin, spin})
	// A spin lock announces nothing, so this also shows that beforeAnyTimer tells messages from timers.
	t.Run("Go-polls", func(t *testing.T) {
		var longest time.Duration
		for range 3 {
			longest = max(longest, c.play(t, c.blocked(t, conflict{spin, plain}, c.javaSide(), c.goSide())))
		}
		require.Greater(t, longest, c.goSide().beforeAnyTimer)
	})
}
