package worker

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

// peerLease outlasts any job, so no peer pays for a renewal.
const peerLease = 2 * Patience

func (p *pools) openRedsync(_ context.Context, job Job) (*session, error) {
	var nodes []redsyncredis.Pool
	for _, client := range p.reach(job.Target) {
		nodes = append(nodes, goredis.NewPool(client))
	}
	locks := redsync.New(nodes...)
	// A refused attempt costs redsync two round trips, so a fixed short delay would let a crowd of
	// waiters slow the holder down. This one keeps the retries of all the rivals together steady.
	longestDelay := time.Duration(job.Goroutines*job.Processes) * time.Millisecond
	options := []redsync.Option{
		redsync.WithExpiry(peerLease),
		redsync.WithTries(math.MaxInt),
		redsync.WithRetryDelayFunc(func(int) time.Duration { return rand.N(longestDelay) }),
	}
	return &session{kinds: map[Kind]binder{
		Lock: func(name string) cycle {
			mutex := locks.NewMutex(name, options...)
			return func(ctx context.Context, inside func(bool)) error {
				if err := mutex.LockContext(ctx); err != nil {
					return err
				}
				inside(true)
				if released, err := mutex.UnlockContext(ctx); !released {
					return errors.Join(errors.New("not released"), err)
				}
				return nil
			}
		},
		Busy: func(name string) cycle {
			mutex := locks.NewMutex(name, options...)
			return func(ctx context.Context, _ func(bool)) error {
				err := mutex.TryLockContext(ctx)
				_, taken := errors.AsType[*redsync.ErrTaken](err)
				return refusal(err, taken)
			}
		},
	}}, nil
}

func (p *pools) openRedislock(_ context.Context, job Job) (*session, error) {
	locks := redislock.New(p.reach(job.Target)[0])
	retry := &redislock.Options{RetryStrategy: redislock.LinearBackoff(time.Millisecond)}
	obtain := func(names ...string) cycle {
		return func(ctx context.Context, inside func(bool)) error {
			lock, err := locks.ObtainMulti(ctx, names, peerLease, retry)
			if err != nil {
				return err
			}
			inside(true)
			return lock.Release(ctx)
		}
	}
	return &session{kinds: map[Kind]binder{
		Lock:  func(name string) cycle { return obtain(name) },
		Multi: func(name string) cycle { return obtain(memberNames(name, job.Size)...) },
		Busy: func(name string) cycle {
			return func(ctx context.Context, _ func(bool)) error {
				_, err := locks.Obtain(ctx, name, peerLease, nil)
				return refusal(err, errors.Is(err, redislock.ErrNotObtained))
			}
		},
	}}, nil
}

// rueidisLockers keeps a locker for each target.
type rueidisLockers map[string]rueidislock.Locker

func (lockers rueidisLockers) open(_ context.Context, job Job) (*session, error) {
	locker := lockers[job.Target.key()]
	if locker == nil {
		var err error
		if locker, err = newRueidisLocker(job.Target); err != nil {
			return nil, err
		}
		lockers[job.Target.key()] = locker
	}
	acquire := locker.WithContext
	if job.Naming == OneName {
		acquire = askingAgain(acquire)
	}
	return &session{kinds: map[Kind]binder{
		Lock: func(name string) cycle {
			return func(ctx context.Context, inside func(bool)) error {
				_, release, err := acquire(ctx, name)
				if err != nil {
					return err
				}
				inside(true)
				release()
				return nil
			}
		},
		Busy: func(name string) cycle {
			return func(ctx context.Context, _ func(bool)) error {
				_, _, err := locker.TryWithContext(ctx, name)
				return refusal(err, errors.Is(err, rueidislock.ErrNotLocked))
			}
		},
	}}, nil
}

type rueidisAcquire = func(context.Context, string) (context.Context, context.CancelFunc, error)

// askingAgain restarts a wait each second. A rueidislock waiter has no timer of its own, and on
// a loaded machine one can miss its wake-up and sleep on beside a free lock.
func askingAgain(acquire rueidisAcquire) rueidisAcquire {
	return func(ctx context.Context, name string) (context.Context, context.CancelFunc, error) {
		for {
			attempt, cancel := context.WithCancel(ctx)
			timer := time.AfterFunc(time.Second, cancel)
			held, release, err := acquire(attempt, name)
			if timer.Stop() {
				return held, func() { release(); cancel() }, err
			}
			if err == nil {
				release() // the timer has ended this hold
			}
		}
	}
}

func newRueidisLocker(target Target) (rueidislock.Locker, error) {
	return rueidislock.NewLocker(rueidislock.LockerOption{
		KeyMajority:    1,
		NoLoopTracking: true,
		KeyValidity:    peerLease,
		// An attempt that outlasts the default 20 ms waits for an invalidation that never comes.
		TryNextAfter: Patience,
		ClientOption: rueidis.ClientOption{
			InitAddress: target.Masters(),
			// This sets the interval of its pings, which would count in the other libraries' rounds.
			Dialer: net.Dialer{KeepAlive: time.Hour},
			DialCtxFn: func(ctx context.Context, addr string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
				return target.dial(ctx, "tcp", addr)
			},
		},
	})
}

func (p *pools) openFloor(_ context.Context, job Job) (*session, error) {
	// A PING needs no routing, and on several servers the round trips can overlap.
	client := p.reach(Target{Standalone, job.Target.Addrs[:1], job.Target.Via})[0]
	ping := func(ctx context.Context, inside func(bool)) error {
		inside(true)
		for range job.Size {
			if err := client.Ping(ctx).Err(); err != nil {
				return err
			}
		}
		return nil
	}
	return &session{kinds: map[Kind]binder{Ping: func(string) cycle { return ping }}}, nil
}
