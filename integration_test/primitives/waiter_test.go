package primitives_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// acquire is any call that may wait. The counter's and the latch's give no hold.
type acquire = expect.Acquire

// entrance is a way into the test's name from any Client.
type entrance func(c *rlock.Client) acquire

func plainLock(c *rlock.Client) acquire     { return rlock.New(c, name).Lock }
func fairLock(c *rlock.Client) acquire      { return rfair.New(c, name).Lock }
func readLock(c *rlock.Client) acquire      { return rreadwrite.New(c, name).Read().Lock }
func writeLock(c *rlock.Client) acquire     { return rreadwrite.New(c, name).Write().Lock }
func onlyPermit(c *rlock.Client) acquire    { return permits(semaphore.New(c, name, 1), 1) }
func storedPermit(c *rlock.Client) acquire  { return permits(semaphore.Open(c, name), 1) }
func counterPermit(c *rlock.Client) acquire { return counted(semaphore.NewCounter(c, name), 1) }

func latchOpening(c *rlock.Client) acquire { return opening(latch.New(c, name)) }

func opening(gate *latch.Latch) acquire {
	return func(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
		return nil, gate.Wait(ctx, opts...)
	}
}

func permits(sem *semaphore.Semaphore, n int) acquire {
	return func(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
		return sem.Acquire(ctx, n, opts...)
	}
}

func counted(counter *semaphore.Counter, n int) acquire {
	return func(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
		return nil, counter.Acquire(ctx, n, opts...)
	}
}

// queued are the primitives that admit one holder at a time, in arrival order.
var queued = map[string]entrance{"fair": fairLock, "write": writeLock, "semaphore": onlyPermit}

// try makes a single attempt as a new owner.
func (w *world) try(call acquire, opts ...rlock.Option) expect.Result[*rlock.Hold] {
	return expect.That(call(w.newOwner(), append(opts, rlock.Wait(0))...))
}

// take is a try that must succeed.
func (w *world) take(call acquire, opts ...rlock.Option) *rlock.Hold {
	return w.try(call, opts...).OK(w.t)
}

func (w *world) requireBusy(call acquire) { w.try(call).Fails(w.t, rlock.ErrBusy) }

// waiter is an acquire running on a goroutine of its own.
type waiter struct {
	t       testing.TB
	cancel  context.CancelFunc
	done    chan struct{}
	outcome expect.Result[*rlock.Hold] // set before done is closed
}

func startWaiter(ctx context.Context, t testing.TB, call acquire, opts ...rlock.Option) *waiter {
	ctx, cancel := context.WithCancel(ctx)
	started := &waiter{t: t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(started.done)
		started.outcome = expect.That(call(ctx, opts...))
	}()
	return started
}

func (w *world) start(call acquire, opts ...rlock.Option) *waiter {
	return startWaiter(w.newOwner(), w.t, call, opts...)
}

// enqueue returns once the new waiter has been refused, and so has its place if there is a queue.
func (w *world) enqueue(call acquire, opts ...rlock.Option) *waiter {
	before := w.waits.Load()
	joined := w.start(call, opts...)
	expect.Eventually(w.t, before+1, w.waits.Load, "calls that began to wait")
	return joined
}

func (wt *waiter) returned() bool {
	select {
	case <-wt.done:
		return true
	default:
		return false
	}
}

func (wt *waiter) result() expect.Result[*rlock.Hold] {
	expect.Receive(wt.t, wt.done, "a waiter to return")
	return wt.outcome
}

func (wt *waiter) granted() *rlock.Hold { return wt.result().OK(wt.t) }

func (wt *waiter) giveUp() {
	wt.cancel()
	wt.result().Fails(wt.t, context.Canceled)
}

// requireWaiting gives the waiters time to slip in, and checks that none has.
func (w *world) requireWaiting(waiters ...*waiter) {
	time.Sleep(glance)
	for i, waiting := range waiters {
		if waiting.returned() {
			require.FailNow(w.t, "returned out of turn", "waiter %d, with error %v", i, waiting.outcome.Err)
		}
	}
}

// requireTurns lets each waiter in and out. One that is overtaken never gets in,
// since its rival keeps the hold.
func (w *world) requireTurns(waiters ...*waiter) {
	for _, next := range waiters {
		w.release(next.granted())
	}
}

// stream keeps several owners acquiring, holding and releasing until the returned function is called.
// It returns once each has had a turn.
func (w *world) stream(holdFor time.Duration, calls ...acquire) (stop func()) {
	var loops []*waiter
	hadTurn := make(chan struct{}, len(calls))
	for _, call := range calls {
		loops = append(loops, w.start(func(ctx context.Context, _ ...rlock.Option) (*rlock.Hold, error) {
			for turn := 0; ; turn++ {
				hold, err := call(ctx)
				if err != nil {
					return nil, err
				}
				if turn == 0 {
					hadTurn <- struct{}{}
				}
				time.Sleep(holdFor)
				if err := hold.Release(); err != nil {
					return nil, err
				}
			}
		}))
	}
	for range calls {
		expect.Receive(w.t, hadTurn, "a stream's first grant")
	}
	return func() {
		for _, loop := range loops {
			loop.giveUp()
		}
	}
}
