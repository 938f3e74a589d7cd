package primitives_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

const (
	smallCrowd = 100
	largeCrowd = 10_000
)

// commandsOf counts the commands that the server runs during some work, those from Lua too.
func (w *world) commandsOf(work func()) (total int, each map[string]int) {
	require.NoError(w.t, w.rdb.ConfigResetStat(w.ctx).Err())
	work()
	each = map[string]int{}
	for field, stats := range expect.That(w.rdb.InfoMap(w.ctx, "commandstats").Result()).OK(w.t)["Commandstats"] {
		var calls int
		expect.That(fmt.Sscanf(stats, "calls=%d", &calls)).OK(w.t)
		each[strings.TrimPrefix(field, "cmdstat_")] = calls
		total += calls
	}
	return total, each
}

// crowd makes that many calls, each as its own owner, and returns once each has its hold or
// waits. Those still waiting at the end of the test fail when their Client closes.
func (w *world) crowd(size int, clients []*rlock.Client, enter entrance) <-chan expect.Result[*rlock.Hold] {
	const wave = 500 // small enough that no event is dropped
	waitsBefore := w.waits.Load()
	outcomes := make(chan expect.Result[*rlock.Hold], size)
	for i := range size {
		call, owner := enter(clients[i%len(clients)]), rlock.NewOwner(context.Background())
		go func() { outcomes <- expect.That(call(owner)) }()
		if started := i + 1; started%wave == 0 || started == size {
			expect.Eventually(w.t, started, func() int { return len(outcomes) + int(w.waits.Load()-waitsBefore) }, "calls answered")
		}
	}
	return outcomes
}

func (w *world) nextHold(outcomes <-chan expect.Result[*rlock.Hold]) *rlock.Hold {
	return expect.Receive(w.t, outcomes, "a grant").OK(w.t)
}

// quietClients renew nothing during a test.
func (w *world) quietClients(count int) []*rlock.Client {
	return w.clients(count, rlock.WithWatchdog(expect.Forever))
}

func (w *world) holders(size int, c *rlock.Client, enter entrance) []*rlock.Hold {
	outcomes, holds := w.crowd(size, []*rlock.Client{c}, enter), make([]*rlock.Hold, size)
	for i := range holds {
		holds[i] = w.nextHold(outcomes)
	}
	return holds
}

func onePermitOfMany(c *rlock.Client) acquire {
	return permits(semaphore.New(c, name, 2*largeCrowd), 1)
}

// scene gathers a crowd on the name, and returns one round of ordinary work among it.
type scene func(w *world, size int) (round func())

// passingOn hands the lock to the next in a queue, after a newcomer has tried its luck.
func passingOn(enter entrance) scene {
	return func(w *world, size int) func() {
		clients := w.quietClients(4)
		hold := w.take(enter(clients[0]))
		outcomes := w.crowd(size, clients, enter)
		return func() {
			w.requireBusy(enter(w.c))
			w.release(hold)
			hold = w.nextHold(outcomes)
		}
	}
}

// joiningIn takes, renews and releases a hold beside a crowd of holders.
func joiningIn(enter entrance) scene {
	return func(w *world, size int) func() {
		w.holders(size, w.quietClients(1)[0], enter)
		c := w.quietClients(1)[0]
		return func() {
			hold := w.take(enter(c))
			require.NoError(w.t, hold.Extend(w.ctx, expect.Forever))
			w.release(hold)
		}
	}
}

func readersBehindAWriter(w *world, size int) func() {
	clients, owner := w.quietClients(4), w.newOwner()
	expect.That(writeLock(clients[0])(owner)).OK(w.t)
	w.crowd(size, clients, readLock)
	return func() {
		w.requireBusy(readLock(w.c))
		w.release(expect.That(writeLock(clients[0])(owner)).OK(w.t))
	}
}

func counterWaiters(w *world, size int) func() {
	clients := w.quietClients(4)
	outcomes := w.crowd(size, clients, counterPermit)
	return func() {
		require.NoError(w.t, semaphore.NewCounter(w.c, name).Release(w.ctx, 1))
		w.nextHold(outcomes)
	}
}

func latchWaiters(w *world, size int) func() {
	gate, clients := w.closedLatch(largeCrowd), w.quietClients(4)
	w.crowd(size, clients, latchOpening)
	return func() { require.NoError(w.t, gate.CountDown(w.ctx)) }
}

// oneAtATime keeps the tests that gather a large crowd from starving the others of processor time.
var oneAtATime sync.Mutex

func TestCostDoesNotGrowWithTheCrowd(t *testing.T) {
	t.Parallel()
	const rounds = 50
	for kind, gather := range map[string]scene{
		"fair waiters":      passingOn(fairLock),
		"waiting writers":   passingOn(writeLock),
		"semaphore waiters": passingOn(onlyPermit),
		"waiting readers":   readersBehindAWriter,
		"counter waiters":   counterWaiters,
		"latch waiters":     latchWaiters,
		"readers":           joiningIn(readLock),
		"permits":           joiningIn(onePermitOfMany),
	} {
		commands := map[int]int{}
		for _, size := range []int{smallCrowd, largeCrowd} {
			oneAtATime.Lock()
			t.Run(fmt.Sprint(size, " ", kind), func(t *testing.T) {
				w := newSerialWorld(t)
				round := gather(w, size)
				round()
				total, each := w.commandsOf(func() {
					for range rounds {
						round()
					}
				})
				commands[size] = total
				t.Logf("%d commands a round", total/rounds)

				// One such command reads a whole crowd. Waiters are not in a lock's hash.
				if kind != "readers" {
					delete(each, "hgetall")
				}
				for _, scan := range []string{"hgetall", "hkeys", "hvals", "lrange", "keys", "scan"} {
					assert.Zero(t, each[scan], scan)
				}
			})
			oneAtATime.Unlock()
		}
		if len(commands) == 2 {
			assert.LessOrEqual(t, commands[largeCrowd], 2*commands[smallCrowd], kind)
		}
	}
}

// A call that removed a whole large crowd one by one would run several times this many commands.
const boundedStep = largeCrowd / 4

func (w *world) storedHolds() int {
	if expect.That(w.rdb.Type(w.ctx, name).Result()).OK(w.t) == "hash" {
		return int(expect.That(w.rdb.HLen(w.ctx, name).Result()).OK(w.t)) - 1 // the mode is no reader
	}
	return int(expect.That(w.rdb.ZCard(w.ctx, name).Result()).OK(w.t))
}

// expireAllButLatest moves deadlines into the past. Real leases would not end together:
// on a slow machine, the last of a crowd to arrive would reap the first.
func (w *world) expireAllButLatest(deadlines string) {
	var expired []redis.Z
	for _, id := range expect.That(w.rdb.ZRange(w.ctx, deadlines, 0, -2).Result()).OK(w.t) {
		expired = append(expired, redis.Z{Score: 1, Member: id})
	}
	require.NoError(w.t, w.rdb.ZAdd(w.ctx, deadlines, expired...).Err())
}

func TestExpiredHoldsAreReapedInBoundedSteps(t *testing.T) {
	t.Parallel()
	for deadlines, enter := range map[string]entrance{"relock:deadlines:{job}": readLock, name: onePermitOfMany} {
		t.Run(deadlines, func(t *testing.T) {
			w := newWorld(t)
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			doomed := w.quietClients(1)[0]
			w.holders(largeCrowd, doomed, enter)
			require.NoError(t, doomed.Close())
			live := w.take(enter(w.quietClients(1)[0]), rlock.Lease(2*expect.Forever))
			w.expireAllButLatest(deadlines)

			require.Equal(t, largeCrowd+1, w.storedHolds())
			for left := w.storedHolds(); left > 1; {
				before := left
				total, _ := w.commandsOf(func() { require.NoError(t, live.Extend(w.ctx, expect.Forever)) })
				left = w.storedHolds()
				require.Less(t, left, before)
				require.Less(t, before-left, boundedStep)
				require.Less(t, total, boundedStep)
			}
			w.release(live)
			w.awaitKeys()
		})
	}
}

func TestDeadWaitersAreReapedInBoundedSteps(t *testing.T) {
	eachQueue(t, func(w *world, enter entrance) {
		hold := w.take(enter(w.quietClients(1)[0]))
		var newcomer *waiter
		func() {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			doomed, kill := w.mortalClient()
			w.crowd(largeCrowd, []*rlock.Client{doomed}, enter)
			newcomer = w.enqueue(enter(w.c))
			kill()
		}()

		total, each := w.commandsOf(func() {
			w.release(hold)
			w.requireTurns(newcomer)
		})
		scripts := each["evalsha"] + each["eval"]
		w.t.Logf("%d commands in %d scripts", total, scripts)
		require.Less(w.t, total/scripts, boundedStep)
		w.awaitKeys()
	})
}
