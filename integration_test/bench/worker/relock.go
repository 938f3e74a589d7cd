package worker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// openRelock makes new Clients for each job, so that no subscription lingers into the next.
func (p *pools) openRelock(ctx context.Context, job Job) (*session, error) {
	var options []rlock.ClientOption
	if job.Watchdog > 0 {
		options = append(options, rlock.WithWatchdog(job.Watchdog))
	}
	s := &session{}
	var nodes []*rlock.Client
	var closers []func() error
	s.close = func() (err error) {
		for _, closer := range closers {
			err = errors.Join(err, closer())
		}
		return err
	}

	servers := p.reach(job.Target)
	if job.Mode == Keep {
		// A hook cannot be removed, so it gets a pool that no other row uses.
		servers, s.trips = p.connect(job.Target), &tripCounter{}
		servers[0].AddHook(s.trips)
	}
	for _, server := range servers {
		node, err := rlock.NewClient(server, options...)
		if err != nil {
			return nil, errors.Join(err, s.close())
		}
		nodes, closers = append(nodes, node), append(closers, node.Close)
		// A Client learns about its server on first use.
		if _, err := rlock.New(node, job.Name).IsLocked(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	if job.Mode == Keep {
		closers = append(closers, servers[0].Close)
	}

	s.relock, s.kinds = nodes[0], relockKinds(nodes[0], job)
	if job.Target.Topology == Independent {
		s.kinds = map[Kind]binder{Lock: func(name string) cycle { return redlockCycle(nodes, name) }}
	}
	return s, nil
}

func relockKinds(c *rlock.Client, job Job) map[Kind]binder {
	return map[Kind]binder{
		Lock:        func(name string) cycle { return lockCycle(rlock.New(c, name), true) },
		Do:          func(name string) cycle { return doCycle(rlock.New(c, name)) },
		Nested:      func(name string) cycle { return nestedCycle(rlock.New(c, name), job.Size) },
		Fenced:      func(name string) cycle { return lockCycle(rlock.New(c, name, rlock.Fenced()), true) },
		Fair:        func(name string) cycle { return lockCycle(rfair.New(c, name), true) },
		Read:        func(name string) cycle { return lockCycle(rreadwrite.New(c, name).Read(), false) },
		Write:       func(name string) cycle { return lockCycle(rreadwrite.New(c, name).Write(), true) },
		ReadWrite:   func(name string) cycle { return readWriteCycle(rreadwrite.New(c, name), job.Size) },
		Semaphore:   func(name string) cycle { return permitCycle(semaphore.New(c, name, job.Limit)) },
		Counter:     func(name string) cycle { return counterCycle(semaphore.NewCounter(c, name)) },
		CounterGate: func(name string) cycle { return counterGateCycle(semaphore.NewCounter(c, name), job.Limit) },
		Latch:       func(name string) cycle { return latchCycle(latch.New(c, name), job.Size) },

		LatchWait: func(name string) cycle { return latchWaitCycle(latch.New(c, name)) },
		Multi:     func(name string) cycle { return multiCycle(c, memberNames(name, job.Size)) },
		Busy:      func(name string) cycle { return busyCycle(rlock.New(c, name)) },
		Inspect:   func(name string) cycle { return inspectCycle(c, name, job.Size) },
	}
}

func lockCycle(lock rlock.Locker, exclusive bool) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		hold, err := lock.Lock(ctx)
		if err != nil {
			return err
		}
		inside(exclusive)
		return hold.Release()
	}
}

func doCycle(lock rlock.Locker) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		return lock.Do(ctx, func(context.Context) error {
			inside(true)
			return nil
		})
	}
}

func nestedCycle(lock rlock.Locker, depth int) cycle {
	outer := lockCycle(lock, true)
	if depth == 1 {
		return outer
	}
	inner := nestedCycle(lock, depth-1)
	return func(ctx context.Context, inside func(bool)) error {
		var innerErr error
		outerErr := outer(ctx, func(bool) { innerErr = inner(ctx, inside) })
		return errors.Join(innerErr, outerErr)
	}
}

func readWriteCycle(lock *rreadwrite.RWMutex, writePercent int) cycle {
	read, write := lockCycle(lock.Read(), false), lockCycle(lock.Write(), true)
	return func(ctx context.Context, inside func(bool)) error {
		if rand.N(100) < writePercent {
			return write(ctx, inside)
		}
		return read(ctx, inside)
	}
}

func redlockCycle(nodes []*rlock.Client, name string) cycle {
	lock, err := redlock.New(nodes, name)
	if err != nil {
		return func(context.Context, func(bool)) error { return err }
	}
	return lockCycle(lock, true)
}

func multiCycle(c *rlock.Client, names []string) cycle {
	members := make([]rlock.Locker, len(names))
	for i, name := range names {
		members[i] = rlock.New(c, name)
	}
	return lockCycle(rlock.Multi(members...), true)
}

func permitCycle(permits *semaphore.Semaphore) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		hold, err := permits.Acquire(ctx, 1)
		if err != nil {
			return err
		}
		inside(false)
		return hold.Release()
	}
}

func counterCycle(counter *semaphore.Counter) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		if err := counter.Acquire(ctx, 1); err != nil {
			return err
		}
		inside(false)
		return counter.Release(ctx, 1)
	}
}

func counterGateCycle(counter *semaphore.Counter, permits int) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		inside(true)
		return counter.Release(ctx, permits)
	}
}

func latchCycle(l *latch.Latch, count int) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		if set, err := l.TrySet(ctx, count); err != nil || !set {
			return errors.Join(errors.New("the latch was not set"), err)
		}
		inside(true)
		for range count {
			if err := l.CountDown(ctx); err != nil {
				return err
			}
		}
		return l.Wait(ctx)
	}
}

func latchWaitCycle(l *latch.Latch) cycle {
	return func(ctx context.Context, inside func(bool)) error {
		err := l.Wait(ctx)
		if err == nil {
			inside(false)
		}
		return err
	}
}

func busyCycle(lock rlock.Locker) cycle {
	return func(ctx context.Context, _ func(bool)) error {
		_, err := lock.TryLock(ctx)
		return refusal(err, errors.Is(err, rlock.ErrBusy))
	}
}

func inspectCycle(c *rlock.Client, name string, listed int) cycle {
	return func(ctx context.Context, _ func(bool)) error {
		info, err := c.Inspect(ctx, name)
		if err == nil && (len(info.Holders) == 0 || !info.Truncated && len(info.Holders) != listed) {
			return fmt.Errorf("inspection listed %d holders, not %d", len(info.Holders), listed)
		}
		return err
	}
}
