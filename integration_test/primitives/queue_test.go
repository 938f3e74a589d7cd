package primitives_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func eachQueue(t *testing.T, test func(w *world, enter entrance)) {
	t.Parallel()
	for kind, enter := range queued {
		t.Run(kind, func(t *testing.T) { test(newWorld(t), enter) })
	}
}

func TestLiveWaitersKeepTheirOrderThroughTenWaiterTimeouts(t *testing.T) {
	// The queues form before this test waits for its turn to run, so that time counts too.
	var endings []func()
	for kind, enter := range queued {
		w := newSerialWorld(t)
		hold := w.take(enter(w.c))
		// The last waiter never asks for itself: the first of its Client keeps it alive.
		a, b := w.client(), w.client()
		waiters := []*waiter{w.enqueue(enter(a)), w.enqueue(enter(b)), w.enqueue(enter(a))}
		stopPruning := w.keepTrying(enter(w.c))

		endings = append(endings, func() {
			stopPruning()
			require.Equal(t, len(waiters), w.inspect().Waiters, kind)
			w.release(hold)
			w.requireTurns(waiters...)
			w.awaitKeys()
		})
	}
	elapsed := time.After(10 * waiterTimeout)
	t.Parallel()

	<-elapsed
	for _, end := range endings {
		end()
	}
}

// Each waiter is handed the lock, so for longer than a timeout its Client is never refused.
func TestQueueThatOnlyDrainsStaysAlive(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		const turns, turn = 14, waiterTimeout / 10
		hold := w.take(enter(w.c))
		var waiters []*waiter
		for range turns {
			waiters = append(waiters, w.enqueue(enter(w.c)))
		}

		for _, next := range waiters {
			time.Sleep(turn)
			w.release(hold)
			hold = next.granted()
			if next != waiters[turns-1] {
				lapse := expect.That(w.rdb.PTTL(w.ctx, "relock:clients:{"+name+"}").Result()).OK(w.t)
				require.Greater(w.t, lapse, waiterTimeout, "the Client's last heartbeat is older than its timeout")
			}
		}
		w.release(hold)
		w.awaitKeys()
	})
}

// keepTrying makes an attempt now and then, which would prune a waiter that looked dead.
func (w *world) keepTrying(call acquire) (stop func()) {
	return w.start(func(ctx context.Context, _ ...rlock.Option) (*rlock.Hold, error) {
		for {
			if hold, err := call(ctx, rlock.Wait(0)); !errors.Is(err, rlock.ErrBusy) {
				return hold, err
			}
			time.Sleep(glance)
		}
	}).giveUp
}

func TestFiftyWaitersOfAKilledProcessCostOneTimeout(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		doomed, kill := w.mortalClient()
		for range 50 {
			w.start(enter(doomed))
		}
		w.awaitQueue(50)
		kill()
		newcomer := w.enqueue(enter(w.client()), rlock.Wait(3*waiterTimeout))

		w.release(hold)
		w.requireTurns(newcomer)
		w.awaitKeys()
	})
}

func TestDeadWaitersAmongLiveOnesAreSkipped(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		doomed, kill := w.mortalClient()
		var live []*waiter
		for _, c := range w.clients(8) {
			w.enqueue(enter(doomed))
			live = append(live, w.enqueue(enter(c)))
		}
		kill()

		oneTimeoutEach := time.Now().Add(time.Duration(len(live)-1) * waiterTimeout)
		w.release(hold)
		w.requireTurns(live...)
		require.True(w.t, time.Now().Before(oneTimeoutEach), "each dead waiter cost a timeout of its own")
		w.awaitKeys()
	})
}

func TestWaiterThatGivesUpLeavesItsTurnToTheNext(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		a, b := w.client(), w.client()
		head, second, middle, last := w.enqueue(enter(a)), w.enqueue(enter(a)), w.enqueue(enter(b)), w.enqueue(enter(b))

		head.giveUp()
		middle.giveUp()
		w.awaitQueue(2)
		w.release(hold)
		w.requireTurns(second, last)
		w.awaitKeys()
	})
}

func TestFailedAttemptsLeaveNoPlace(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		other := w.client()

		w.requireBusy(enter(other))
		require.Zero(w.t, w.inspect().Waiters)
		w.start(enter(other), rlock.Wait(glance)).result().Fails(w.t, rlock.ErrBusy)
		w.awaitQueue(0)

		w.release(hold)
		w.release(w.take(enter(w.c)))
		w.awaitKeys()
	})
}

func TestClosedClientLeavesTheQueue(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		closing := w.client()
		head, next := w.enqueue(enter(closing)), w.enqueue(enter(w.client()))

		require.NoError(w.t, closing.Close())
		head.result().Fails(w.t, rlock.ErrClosed)
		w.release(hold)
		w.requireTurns(next)
		w.awaitKeys()
	})
}

func TestNewcomerCannotPassASlowHead(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		slow, proxy := w.proxiedClient()
		head := w.enqueue(enter(slow))

		proxy.Delay(300 * time.Millisecond)
		w.release(hold)
		w.requireBusy(enter(w.c))
		w.requireTurns(head)
	})
}

func TestOrderHoldsWhenHoldersLetTheirLeasesLapse(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		var waiters []*waiter
		for _, c := range w.clients(3) {
			waiters = append(waiters, w.enqueue(enter(c), rlock.Lease(lease)))
		}

		w.release(hold)
		var previous *rlock.Hold
		for i, next := range waiters {
			hold := next.granted()
			require.False(w.t, slices.ContainsFunc(waiters[i+1:], (*waiter).returned))
			if previous != nil {
				require.ErrorIs(w.t, previous.Release(), rlock.ErrLost)
			}
			previous = hold
		}
	})
}

func TestFiveHundredWaitersOfFiveClientsEnterInArrivalOrder(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		clients := w.clients(5)
		waiters := make([]*waiter, 500)
		for i := range waiters {
			// Runs of one Client's waiters, of every length up to seven, invite a hand-off out of turn.
			waiters[i] = w.enqueue(enter(clients[(i/7+i/11)%len(clients)]))
		}

		w.release(hold)
		w.requireTurns(waiters...)
		w.awaitKeys()
	})
}

func TestBusyClientsCannotOvertakeAWaiter(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		const contenders, rounds = 12, 8
		clients := w.clients(3)
		var inside, grants atomic.Int64
		// While it holds, each contender waits for all the others to queue up again.
		// Arrival order then leaves only one schedule: round robin.
		contend := func(ctx context.Context, call acquire) {
			var previous int64
			for range rounds {
				hold, err := call(ctx, rlock.Wait(expect.Patience))
				if !assert.NoError(w.t, err) {
					return
				}
				assert.EqualValues(w.t, 1, inside.Add(1), "holders")
				turn := grants.Add(1)
				if previous > 0 {
					assert.EqualValues(w.t, contenders, turn-previous, "grants between two turns")
				}
				previous = turn
				unfinished := min(contenders-1, contenders*rounds-int(turn))
				assert.Eventually(w.t, func() bool {
					info, err := w.c.Inspect(ctx, name)
					return w.t.Failed() || err == nil && info.Waiters == unfinished
				}, expect.Patience, tick)
				inside.Add(-1)
				assert.NoError(w.t, hold.Release())
			}
		}

		var wg sync.WaitGroup
		for i := range contenders {
			wg.Go(func() { contend(w.newOwner(), enter(clients[i%len(clients)])) })
		}
		wg.Wait()
		w.awaitKeys()
	})
}

func TestWaitThatEndsDuringAnOutageLeavesTheQueue(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		head := w.enqueue(enter(w.client()))

		w.server.Freeze()
		time.Sleep(glance) // its next attempt is now on the way
		head.giveUp()
		w.server.Thaw()

		w.awaitQueue(0)
		w.release(hold)
		w.release(w.start(enter(w.c)).granted())
	})
}

func TestWaitersOutliveTheLossOfAllData(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.c))
		other := w.client()
		first, second := w.enqueue(enter(other)), w.enqueue(enter(other))

		require.NoError(w.t, w.rdb.FlushAll(w.ctx).Err())
		w.requireTurns(first, second)
		require.ErrorIs(w.t, hold.Release(), rlock.ErrLost)
		w.awaitKeys()
	})
}

func TestKeysOfAKilledHolderAndItsWaitersGoByThemselves(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		doomed, kill := w.mortalClient(rlock.WithWatchdog(lease))
		w.take(enter(doomed))
		w.enqueue(enter(doomed))
		kill()

		time.Sleep(queueTTL)
		w.awaitKeys(redissonsQueue(w.keys())...)
		w.release(w.take(enter(w.c)))
		w.awaitKeys()
	})
}

// redissonsQueue picks the fair lock's keys that, as in Java, have no TTL and wait for the next call.
func redissonsQueue(keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return key != fairList && key != fairDeadlines })
}
