package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A vigil is a set of cases that share one long wait: all are arranged, and checked afterwards.
type vigil struct {
	t      *testing.T
	cell   cell
	checks []func()
}

// bothWays arranges a case with each language first. Its holds belong to the vigil's own test.
func (v *vigil) bothWays(title string, arrange func(first, second side) (check func(*testing.T))) {
	for _, sides := range v.cell.directions() {
		check := arrange(sides[0], sides[1])
		v.checks = append(v.checks, func() { v.t.Run(directed(title, sides[0]), check) })
	}
}

func (v *vigil) checkAfter(wait time.Duration) {
	time.Sleep(wait)
	for _, check := range v.checks {
		check()
	}
}

func testWatchdogs(t *testing.T, c cell) {
	v := &vigil{t: t, cell: c}
	for _, pair := range leasedConflicts {
		v.bothWays("keeps-its-own/"+pair.String(), func(first, second side) func(*testing.T) {
			if pair.held.name == read.name {
				first = c.alone(t, first)
			}
			name := c.prepare(t, pair.held)
			holder, waiter := first.holding(t, pair.held, name), second.contender(t, pair.wanted, name)
			waiting := waiter.begin(0)
			return func(t *testing.T) {
				requireWaiting(t, waiting, "the hold expired")
				release(t, holder)
				await(t, waiting)
				release(t, waiter)
			}
		})
	}

	for _, k := range lockKinds {
		// The ousted holder's watchdog goes on running beside its successor's fixed lease.
		succeed := func(first, second side, lease time.Duration) (string, locker) {
			name := c.newName()
			first.holding(t, k.kind, name)
			successor := second.locker(t, k.kind, name)
			require.True(t, successor.forceUnlock(t))
			await(t, successor.begin(lease))
			return name, successor
		}
		v.bothWays("extends-no-successor/"+k.name, func(first, second side) func(*testing.T) {
			name, _ := succeed(first, second, watchdog/2)
			return func(t *testing.T) { require.True(t, second.canTake(t, k.keepsOut, name)) }
		})
		v.bothWays("shortens-no-successor/"+k.name, func(first, second side) func(*testing.T) {
			_, successor := succeed(first, second, longLease)
			return func(t *testing.T) {
				require.Greater(t, successor.ttl(t), longLease/2)
				release(t, successor)
			}
		})
	}

	for title, lease := range map[string]time.Duration{"renewed": 0, "fixed": longLease} {
		v.bothWays("reader-outlasts-reader/"+title, func(first, second side) func(*testing.T) {
			name := c.newName()
			leaver, stayer := first.holding(t, read, name), c.alone(t, second).contender(t, read, name)
			await(t, stayer.begin(lease))
			return func(t *testing.T) {
				release(t, leaver)
				c.requireRefused(t, write, name)
				release(t, stayer)
			}
		})
	}

	v.bothWays("expired-permit-beside-live-one", func(first, second side) func(*testing.T) {
		name := c.prepareWith(t, permits, 2)
		live := first.holding(t, permits, name)
		await(t, second.contender(t, permits, name).begin(watchdog/2))
		return func(t *testing.T) {
			require.Equal(t, 1, permits.javaObject(t, c.redisson, name).number(t, "availablePermits"))
			release(t, live)
		}
	})

	v.bothWays("fair-queue-outlasts-a-long-hold", func(a, b side) func(*testing.T) {
		name := c.newName()
		holder := a.holding(t, fair, name)
		line := c.queue(t, name, b, a, b, a)
		return func(t *testing.T) {
			release(t, holder)
			requireServedInOrder(t, line)
		}
	})

	v.checkAfter(pastWatchdog)
}

// alone returns the side with a Redisson client that holds nothing else. Redisson 3 renews a
// client's read locks together, and any one of them can spoil that for the rest.
func (c cell) alone(t *testing.T, s side) side {
	if s.language == "Go" {
		return s
	}
	return c.connect(t, c.redisson.vm).javaSide()
}

// A reader stays only while its marker lives. Of the read locks in one batch, Redisson 3 renews
// the first one's markers alone, so a reader of either language that leaves another frees it.
func testReadMarkers(t *testing.T, c cell) {
	inJava := c.alone(t, c.javaSide())
	c.nameFormat = "{batch}:%d" // a cluster's batches are by slot
	names := []string{c.newName(), c.newName()}
	for _, name := range names {
		inJava.holding(t, read, name)
	}
	time.Sleep(pastWatchdog)

	kept := 0
	for _, name := range names {
		c.requireRefused(t, write, name)
		release(t, c.goSide().holding(t, read, name))
		if !c.goSide().canTake(t, write, name) {
			kept++
		}
	}
	require.Equal(t, map[string]int{redisson4: 2, redisson3: 1}[c.version], kept)
}
