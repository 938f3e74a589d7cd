//go:build linux || darwin

package faults

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/rlock"
)

// brokenLock is the usual SET NX lock. Its holder never learns that the lease has run out,
// and its release frees whoever has the lock by then.
type brokenLock struct {
	rdb  redis.UniversalClient
	name string
}

func (brokenLock) Err() error { return nil }

func (brokenLock) Token() int64 { return 0 }

func (l brokenLock) Release() error { return l.rdb.Del(context.Background(), l.name).Err() }

func (l brokenLock) acquire(context.Context, ...rlock.Option) (lease, error) {
	taken, err := l.rdb.SetNX(context.Background(), l.name, 1, shortLease).Result()
	if err == nil && !taken {
		err = rlock.ErrBusy
	}
	return l, err
}

// useBrokenLock is the "lease" workload with brokenLock in Relock's place.
func useBrokenLock(a *actor) error {
	lock := brokenLock{a.servers[0], "broken"}
	return a.hold(claim{history.Op{Action: history.Exclusive, Names: []string{lock.name}}, lock.acquire}, a.upTo(2*shortLease))
}
