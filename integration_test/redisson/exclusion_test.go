package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func testExclusion(t *testing.T, c cell) { c.checkExclusion(t, allConflicts...) }

func (c cell) checkExclusion(t *testing.T, conflicts ...conflict) {
	for _, pair := range conflicts {
		c.bothWays(t, pair.String(), func(t *testing.T, first, second side) {
			name := c.prepare(t, pair.held)
			holder := first.holding(t, pair.held, name)
			require.False(t, second.canTake(t, pair.wanted, name))
			release(t, holder)
			require.True(t, second.canTake(t, pair.wanted, name))
			require.Empty(t, c.inspect(t, name).Holders)
		})
	}
}

func testFixedLeases(t *testing.T, c cell) {
	const lease = 500 * time.Millisecond
	for _, pair := range leasedConflicts {
		c.bothWays(t, pair.String(), func(t *testing.T, first, second side) {
			name, start := c.prepare(t, pair.held), time.Now()
			expired := first.contender(t, pair.held, name)
			await(t, expired.begin(lease))
			successor := second.holding(t, pair.wanted, name)
			require.GreaterOrEqual(t, time.Since(start), lease-time.Millisecond, "Redis counts whole milliseconds")

			require.Error(t, outcome(t, expired.end()).err)
			c.requireRefused(t, pair.held, name)
			release(t, successor)
		})
	}
}

func testHashTags(t *testing.T, c cell) {
	c.nameFormat = "{eu}:größe:%d"
	c.checkNaming(t)
	t.Run("latch", func(t *testing.T) {
		if c.Topology == single {
			testLatch(t, c)
			return
		}
		// Redisson wraps the whole name in braces, which puts the channel in another slot.
		latch := c.redisson.onNewThread().get(t, "getCountDownLatch", text(c.newName()))
		require.ErrorContains(t, outcome(t, latch.start("trySetCount", long(1))).err, "CROSSSLOT")
	})
}

func testPrefix(t *testing.T, c cell) {
	c.prefix = "shop:"
	mapped := c.connect(t, c.redisson.vm)
	mapped.checkNaming(t)
	t.Run("latch", func(t *testing.T) { testLatch(t, mapped) })
	mapped.bothWays(t, "full-name", func(t *testing.T, first, _ side) {
		name := c.newName()
		holder := first.holding(t, plain, name)
		c.requireRefused(t, plain, "shop:"+name)
		require.True(t, c.goSide().canTake(t, plain, name))
		release(t, holder)
	})
}

// checkNaming runs the tests that between them depend on every key and channel.
func (c cell) checkNaming(t *testing.T) {
	t.Run("exclusion", func(t *testing.T) { testExclusion(t, c) })
	t.Run("wake-ups", func(t *testing.T) { testWakeUps(t, c) })
	t.Run("fencing", func(t *testing.T) { testFencing(t, c) })
	t.Run("fair-order", func(t *testing.T) { testFairOrder(t, c) })
	t.Run("readers", func(t *testing.T) { c.bothWays(t, "survives", c.readerSurvivesTheOtherLeaving) })
	t.Run("permits", func(t *testing.T) { testPermits(t, c) })
}
