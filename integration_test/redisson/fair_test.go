package redisson_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

// A queued is a contender that stands in a fair lock's queue.
type queued struct {
	contender
	grant <-chan answer
}

// enqueue returns once the waiter that begin starts has its place.
func (c cell) enqueue(t *testing.T, name string, waiter contender, begin func() <-chan answer) queued {
	t.Helper()
	ahead := c.inspect(t, name).Waiters
	grant := begin()
	until(t, "the waiter has a place", func() bool { return c.inspect(t, name).Waiters == ahead+1 })
	return queued{waiter, grant}
}

func (c cell) queue(t *testing.T, name string, sides ...side) []queued {
	t.Helper()
	var line []queued
	for _, s := range sides {
		waiter := s.contender(t, fair, name)
		line = append(line, c.enqueue(t, name, waiter, func() <-chan answer { return waiter.begin(0) }))
	}
	return line
}

// requireServedInOrder has each waiter release as soon as it holds.
func requireServedInOrder(t *testing.T, line []queued) {
	t.Helper()
	for i, next := range line {
		until(t, "a waiter is served", func() bool {
			for j := i + 1; j < len(line); j++ {
				requireWaiting(t, line[j].grant, fmt.Sprintf("waiter %d overtook waiter %d", j, i))
			}
			return len(next.grant) > 0
		})
		await(t, next.grant)
		release(t, next)
	}
}

func testFairOrder(t *testing.T, c cell) {
	c.bothWays(t, "arrival-order", func(t *testing.T, a, b side) {
		name := c.newName()
		holder := a.holding(t, fair, name)
		line := c.queue(t, name, b, a, a, b, b, a, b, a)
		release(t, holder)
		requireServedInOrder(t, line)
		require.Equal(t, rlock.Info{Name: name}, c.inspect(t, name))
	})
}

// Each Java grant takes the winner's wait time off the deadline of everyone behind it.
func testFairDeadlines(t *testing.T, c cell) {
	for _, wait := range []time.Duration{time.Minute, 5 * time.Minute, time.Hour} {
		t.Run(wait.String(), func(t *testing.T) {
			name := c.newName()
			holder := c.goSide().holding(t, fair, name)
			winner := javaLock{fair.javaObject(t, c.redisson, name)}
			head := c.enqueue(t, name, winner, func() <-chan answer { return winner.start("tryLock", withUnit(wait)) })
			line := c.queue(t, name, c.goSide(), c.javaSide(), c.goSide())

			release(t, holder)
			require.Equal(t, "true", await(t, head.grant))
			require.False(t, c.javaSide().canTake(t, fair, name)) // every Java attempt prunes
			require.Equal(t, len(line), c.inspect(t, name).Waiters, "a live waiter was pruned")
			release(t, winner)
			requireServedInOrder(t, line)
		})
	}
}

func testFairGiveUp(t *testing.T, c cell) {
	t.Run("Go", func(t *testing.T) {
		name := c.newName()
		holder := c.javaSide().holding(t, fair, name)
		ctx, cancel := context.WithCancel(rlock.NewOwner(t.Context()))
		defer cancel()
		quitter := fair.inGo(ctx, c.client, name)
		head := c.enqueue(t, name, quitter, func() <-chan answer { return quitter.begin(0) })
		line := c.queue(t, name, c.javaSide(), c.goSide())

		cancel()
		require.ErrorIs(t, outcome(t, head.grant).err, context.Canceled)
		until(t, "its place is free", func() bool { return c.inspect(t, name).Waiters == len(line) })
		release(t, holder)
		requireServedInOrder(t, line)
	})

	t.Run("Java", func(t *testing.T) {
		name := c.newName()
		holder := c.goSide().holding(t, fair, name)
		quitter := fair.javaObject(t, c.redisson, name)
		head := c.enqueue(t, name, nil, func() <-chan answer { return quitter.start("tryLock", withUnit(10*time.Second)) })
		line := c.queue(t, name, c.goSide(), c.javaSide())

		require.Equal(t, "false", await(t, head.grant))
		release(t, holder)
		requireServedInOrder(t, line)
	})
}
