package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore/latch"
)

// A gate is one latch in both languages.
type gate struct {
	name   string
	inJava object
	inGo   *latch.Latch
}

func (c cell) newGate(t *testing.T) gate {
	name := c.newName()
	return gate{name, c.redisson.onNewThread().get(t, "getCountDownLatch", text(name)), latch.New(c.client, name)}
}

func (g gate) waitInJava() <-chan answer { return g.inJava.onNewThread().start("await") }

func (g gate) waitInGo(t *testing.T) <-chan answer {
	return inBackground(func() error { return g.inGo.Wait(t.Context()) })
}

func (g gate) requireCount(t *testing.T, n int) {
	t.Helper()
	require.Equal(t, n, got(g.inGo.Count(t.Context()))(t))
	require.Equal(t, n, g.inJava.number(t, "getCount"))
}

func testLatch(t *testing.T, c cell) {
	t.Run("counts", func(t *testing.T) {
		g := c.newGate(t)
		require.True(t, g.inJava.truth(t, "trySetCount", long(2)))
		require.False(t, got(g.inGo.TrySet(t.Context(), 9))(t))
		require.NoError(t, g.inGo.CountDown(t.Context()))
		g.requireCount(t, 1)
		require.ErrorIs(t, g.inGo.Wait(t.Context(), rlock.Wait(0)), rlock.ErrBusy)
		require.False(t, g.inJava.truth(t, "await", withUnit(50*time.Millisecond)))
		g.inJava.call(t, "countDown")
		g.requireCount(t, 0)

		require.True(t, got(g.inGo.TrySet(t.Context(), 3))(t))
		require.False(t, g.inJava.truth(t, "trySetCount", long(9)))
		require.True(t, g.inJava.truth(t, "delete"))
		require.NoError(t, g.inGo.Wait(t.Context()))
	})

	wakes := func(title string, wait func(gate) <-chan answer, open func(*testing.T, gate)) {
		t.Run(title, func(t *testing.T) {
			c.requireWokenByMessage(t, func() blockage {
				g := c.newGate(t)
				require.True(t, got(g.inGo.TrySet(t.Context(), 1))(t))
				return blockage{name: g.name, wait: func() <-chan answer { return wait(g) }, unblock: func() { open(t, g) }}
			})
		})
	}
	wakes("Go-wakes-Java", gate.waitInJava, func(t *testing.T, g gate) { require.NoError(t, g.inGo.CountDown(t.Context())) })
	wakes("Go-delete-wakes-Java", gate.waitInJava, func(t *testing.T, g gate) { require.True(t, got(g.inGo.Delete(t.Context()))(t)) })
	wakes("Java-wakes-Go", func(g gate) <-chan answer { return g.waitInGo(t) }, func(t *testing.T, g gate) { g.inJava.call(t, "countDown") })
}

// Every count-down of both languages counts once, and the last one opens the latch for both.
func (c cell) stressLatch(t *testing.T) {
	const each = 100
	g := c.newGate(t)
	require.True(t, g.inJava.truth(t, "trySetCount", long(2*each+1)))
	waiters := []<-chan answer{g.waitInJava(), g.waitInGo(t)}

	threads := []object{g.inJava.onNewThread(), g.inJava.onNewThread(), g.inJava.onNewThread()}
	var calls []<-chan answer
	for i := range each {
		calls = append(calls, threads[i%len(threads)].start("countDown"),
			inBackground(func() error { return g.inGo.CountDown(t.Context()) }))
	}
	for _, call := range calls {
		await(t, call)
	}
	g.requireCount(t, 1)
	for _, waiter := range waiters {
		requireWaiting(t, waiter, "the latch opened early")
	}
	require.NoError(t, g.inGo.CountDown(t.Context()))
	for _, waiter := range waiters {
		await(t, waiter)
	}
}
