package primitives_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// numberChange is a call that changes the number at the name, which starts at 5.
type numberChange struct {
	step  string // how the request is known on the wire
	apply func(w *world, c *rlock.Client)
	want  int
}

var numberChanges = map[string]numberChange{
	"latch count-down": {"count_down ", func(w *world, c *rlock.Client) {
		require.NoError(w.t, latch.New(c, name).CountDown(w.ctx))
	}, 4},
	"counter release": {"add ", func(w *world, c *rlock.Client) {
		require.NoError(w.t, semaphore.NewCounter(c, name).Release(w.ctx, 2))
	}, 7},
	"counter acquire": {"acquire ", func(w *world, c *rlock.Client) {
		require.NoError(w.t, semaphore.NewCounter(c, name).Acquire(w.ctx, 2))
	}, 3},
	"counter drain": {"drain ", func(w *world, c *rlock.Client) {
		expect.That(semaphore.NewCounter(c, name).Drain(w.ctx)).Is(w.t, 5)
	}, 0},
	"limit change": {"add ", func(w *world, c *rlock.Client) {
		require.NoError(w.t, semaphore.Open(c, name).AddLimit(w.ctx, 3))
	}, 8},
}

func (w *world) setNumber(n int) { require.NoError(w.t, w.rdb.Set(w.ctx, name, n, 0).Err()) }

func (w *world) requireNumber(want int) { expect.That(w.rdb.Get(w.ctx, name).Int()).Is(w.t, want) }

func eachNumberChange(t *testing.T, test func(w *world, change numberChange)) {
	t.Parallel()
	for kind, change := range numberChanges {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			// A first call loads the script, so that the fault meets a request that takes effect.
			w.setNumber(5)
			change.apply(w, w.c)
			w.setNumber(5)
			test(w, change)
			w.requireNumber(change.want)
		})
	}
}

func TestChangeWhoseReplyIsLostCountsOnce(t *testing.T) {
	eachNumberChange(t, func(w *world, change numberChange) {
		c, proxy := w.proxiedClient()
		fault := proxy.LoseReply(change.step)
		change.apply(w, c)
		expect.Receive(w.t, fault.Caught(), "the lost reply")
	})
}

// stall holds a request back and breaks its connection, so that a second copy gets there first.
func (w *world) stall(proxy *testbed.Proxy, step string) *testbed.Trap {
	trap := proxy.HoldRequest(step)
	go func() {
		select {
		case <-trap.Caught():
			proxy.Cut()
		case <-w.ctx.Done():
		}
	}()
	return trap
}

func TestLateCopyOfAChangeCountsOnce(t *testing.T) {
	eachNumberChange(t, func(w *world, change numberChange) {
		c, proxy := w.proxiedClient()
		first := w.stall(proxy, change.step)
		change.apply(w, c)
		w.requireNumber(change.want)
		first.Deliver()
	})
}

func TestRepeatedLastCountDownSparesTheNextRound(t *testing.T) {
	w := newWorld(t)
	gate := w.closedLatch(1)
	c, proxy := w.proxiedClient()
	first := w.stall(proxy, "count_down ")
	require.NoError(t, latch.New(c, name).CountDown(w.ctx))

	expect.That(gate.TrySet(w.ctx, 1)).Is(t, true)
	first.Deliver()
	expect.That(gate.Count(w.ctx)).Is(t, 1)
}

func TestTrySetWhoseReplyIsLostStillReportsTrue(t *testing.T) {
	w := newWorld(t)
	expect.That(w.closedLatch(1).Delete(w.ctx)).Is(t, true)
	c, proxy := w.proxiedClient()
	fault := proxy.LoseReply("try_set ")

	expect.That(latch.New(c, name).TrySet(w.ctx, 3)).Is(t, true)
	expect.Receive(t, fault.Caught(), "the lost reply")
	w.requireNumber(3)
}
