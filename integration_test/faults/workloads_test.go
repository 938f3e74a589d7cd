//go:build linux || darwin

package faults

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

const (
	permitLimit = 4
	latchCount  = 3
	keptLock    = "kept"
	shortLease  = 100 * time.Millisecond
	// epoch is how long a counter or latch is used. A new one replaces the permits that died
	// with their holders, and bounds the calls of unknown outcome that the checker must order.
	epoch = 2 * time.Second
)

// A workload makes one round of calls, and returns nil if all of them worked.
type workload func(*actor) error

var workloads = map[string]workload{
	"plain":  func(a *actor) error { return a.hold(a.plain("plain"), a.stay()) },
	"fenced": func(a *actor) error { return a.hold(a.plain("fenced", rlock.Fenced()), a.stay()) },
	"nested": func(a *actor) error { return a.nest(a.plain("nested", rlock.Fenced())) },
	"fair":   func(a *actor) error { return a.holdOrNest(a.fair(rlock.Fenced())) },
	"lease": func(a *actor) error {
		return a.overstay(func(lease rlock.Option) claim { return a.plain("lease", lease, rlock.Fenced()) })
	},
	"read-write": readOrWrite,
	"semaphore": func(a *actor) error {
		return a.holdPermits(semaphore.New(a.clients[0], a.name("semaphore"), permitLimit))
	},
	"stored-semaphore": func(a *actor) error {
		return a.holdPermits(semaphore.Open(a.clients[0], a.name("stored-semaphore")))
	},
	"counter": useCounter,
	"latch":   useLatch,
	// Its members are those of three other workloads.
	"multi": func(a *actor) error {
		c := a.clients[0]
		return a.holdAll(
			rlock.New(c, a.name("plain")), rfair.New(c, a.name("fair")), rreadwrite.New(c, a.name("read-write")).Write())
	},

	"redlock":        func(a *actor) error { return a.hold(exclusive(a.redlock("redlock")), a.stay()) },
	"fenced-redlock": func(a *actor) error { return a.holdOrNest(exclusive(a.redlock("fenced-redlock", rlock.Fenced()))) },
	"leased-redlock": func(a *actor) error {
		return a.overstay(func(lease rlock.Option) claim { return exclusive(a.redlock("leased-redlock", lease)) })
	},
	"multi-redlock": func(a *actor) error { return a.holdAll(a.redlock("redlock"), a.redlock("fenced-redlock")) },

	"keep":   keepUntilCalm,
	"broken": useBrokenLock,
}

type namedLocker interface {
	rlock.Locker
	Name() string
}

func claimLock(action history.Action, lock rlock.Locker, names ...string) claim {
	return claim{
		history.Op{Action: action, Names: names},
		func(ctx context.Context, opts ...rlock.Option) (lease, error) { return lock.Lock(ctx, opts...) },
	}
}

func exclusive(lock namedLocker) claim { return claimLock(history.Exclusive, lock, lock.Name()) }

func (a *actor) plain(primitive string, opts ...rlock.Option) claim {
	return exclusive(rlock.New(a.clients[0], a.name(primitive), opts...))
}

func (a *actor) fair(opts ...rlock.Option) claim {
	return exclusive(rfair.New(a.clients[0], a.name("fair"), opts...))
}

func (a *actor) redlock(primitive string, opts ...rlock.Option) namedLocker {
	lock, err := redlock.New(a.clients, a.name(primitive), opts...)
	if err != nil {
		log.Fatal(err)
	}
	return lock
}

// nest re-enters a lock. The outer hold must still exclude others once the inner one has ended.
func (a *actor) nest(c claim) error {
	outer, err := a.take(c)
	if err != nil {
		return err
	}
	outer.watch(0)
	c.Reentry, c.OuterToken = true, outer.op.Token
	return errors.Join(a.hold(c, a.stay()/2), outer.finish(a.stay()/2))
}

func (a *actor) holdOrNest(c claim) error {
	if a.IntN(4) == 0 {
		return a.nest(c)
	}
	return a.hold(c, a.stay())
}

func readOrWrite(a *actor) error {
	name := a.name("read-write")
	read := claimLock(history.Shared, rreadwrite.New(a.clients[0], name).Read(), name)
	write := exclusive(rreadwrite.New(a.clients[0], name, rlock.Fenced()).Write())
	switch a.IntN(8) {
	case 0:
		return a.downgrade(write, read)
	case 1, 2:
		return a.holdOrNest(write)
	}
	return a.holdOrNest(read)
}

func (a *actor) downgrade(write, read claim) error {
	writing, err := a.take(write)
	if err != nil {
		return err
	}
	writing.watch(0)
	reading, err := a.take(read)
	if err != nil {
		return errors.Join(err, writing.finish(0))
	}
	return errors.Join(writing.finish(a.stay()/2), reading.finish(a.stay()/2))
}

func (a *actor) holdPermits(permits *semaphore.Semaphore) error {
	n := 1 + a.IntN(permitLimit-1)
	return a.hold(claim{
		history.Op{Action: history.Permits, Names: []string{permits.Name()}, N: n, Limit: permitLimit},
		func(ctx context.Context, opts ...rlock.Option) (lease, error) {
			return permits.Acquire(ctx, n, opts...)
		},
	}, a.stay())
}

// holdAll lists the members in a new order each time.
func (a *actor) holdAll(members ...namedLocker) error {
	var locks []rlock.Locker
	var names []string
	for _, i := range a.Perm(len(members)) {
		locks, names = append(locks, members[i]), append(names, members[i].Name())
	}
	return a.hold(claimLock(history.Exclusive, rlock.Multi(locks...), names...), a.stay())
}

// number is the counter or latch of the present epoch.
type number struct {
	actor *actor
	name  string
	end   history.Instant
}

func epochName(primitive string, now history.Instant) string {
	return fmt.Sprintf("%s:%d", primitive, now/epoch)
}

func (a *actor) number(primitive string) number {
	now := history.Now()
	return number{a, epochName(primitive, now), now.Truncate(epoch) + epoch}
}

// do records a call. After a change of unknown outcome the actor sits out the rest of the epoch.
func (n number) do(action history.Action, amount int, call func(*history.Op) error) error {
	err := n.actor.change(history.Op{Action: action, Names: []string{n.name}, N: amount}, call)
	if err != nil && action != history.Pass {
		time.Sleep(n.end - history.Now())
	}
	return err
}

func (n number) trySet(amount int, set func(context.Context, int) (bool, error)) error {
	return n.do(history.TrySet, amount, func(op *history.Op) error {
		done, err := set(context.Background(), amount)
		if done {
			op.Result = 1
		}
		return err
	})
}

func useCounter(a *actor) error {
	ctx, n, permits := context.Background(), a.number("counter"), 1+a.IntN(permitLimit-1)
	counter := semaphore.NewCounter(a.clients[0], n.name)
	if err := n.trySet(permitLimit, counter.TrySet); err != nil {
		return err
	}
	err := n.do(history.Take, permits, func(*history.Op) error { return counter.Acquire(ctx, permits, rlock.Wait(epoch)) })
	if err != nil {
		return err
	}
	time.Sleep(a.stay())
	return n.do(history.Add, permits, func(*history.Op) error { return counter.Release(ctx, permits) })
}

func useLatch(a *actor) error {
	ctx, n := context.Background(), a.number("latch")
	gate := latch.New(a.clients[0], n.name)
	if err := n.trySet(latchCount, gate.TrySet); err != nil {
		return err
	}
	if err := n.do(history.CountDown, 0, func(*history.Op) error { return gate.CountDown(ctx) }); err != nil {
		return err
	}
	return n.do(history.Pass, 0, func(*history.Op) error { return gate.Wait(ctx, rlock.Wait(a.Pace)) })
}

// keepUntilCalm holds one lock for as long as faults go on.
// It never waits, so the history shows each refusal as it happens.
func keepUntilCalm(a *actor) error {
	lock := rlock.New(a.clients[0], keptLock)
	c := exclusive(lock)
	c.acquire = func(context.Context, ...rlock.Option) (lease, error) { return lock.TryLock(context.Background()) }
	return a.hold(c, a.Watchdog)
}
