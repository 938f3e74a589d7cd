package redisson_test

import (
	"context"
	"testing"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// A kind is a primitive that can be held, as each language reaches it.
type kind struct {
	name         string
	getter, half string // the RedissonClient method, and the RReadWriteLock one after it
	inJava       func(object) contender
	inGo         func(ctx context.Context, c *rlock.Client, name string) contender
	mutex        func(c *rlock.Client, name string) mutex // nil for a semaphore
}

func lockKind(name, getter, half string, mu func(*rlock.Client, string) mutex) kind {
	return kind{
		name: name, getter: getter, half: half, mutex: mu,
		inJava: func(o object) contender { return javaLock{o} },
		inGo: func(ctx context.Context, c *rlock.Client, name string) contender {
			return newGoMutex(ctx, mu(c, name))
		},
	}
}

func plainMutex(opts ...rlock.Option) func(*rlock.Client, string) mutex {
	return func(c *rlock.Client, name string) mutex { return rlock.New(c, name, opts...) }
}

func fairMutex(opts ...rlock.Option) func(*rlock.Client, string) mutex {
	return func(c *rlock.Client, name string) mutex { return rfair.New(c, name, opts...) }
}

var (
	plain  = lockKind("lock", "getLock", "", plainMutex())
	fenced = lockKind("fenced", "getFencedLock", "", plainMutex(rlock.Fenced()))
	fair   = lockKind("fair", "getFairLock", "", fairMutex())
	read   = lockKind("read", "getReadWriteLock", "readLock",
		func(c *rlock.Client, name string) mutex { return rreadwrite.New(c, name).Read() })
	write = lockKind("write", "getReadWriteLock", "writeLock",
		func(c *rlock.Client, name string) mutex { return rreadwrite.New(c, name).Write() })

	spin             = lockKind("spin", "getSpinLock", "", plainMutex())
	nonReentrant     = lockKind("non-reentrant", "getNonReentrantLock", "", plainMutex(rlock.NonReentrant()))
	nonReentrantFair = lockKind("non-reentrant-fair", "getNonReentrantFairLock", "", fairMutex(rlock.NonReentrant()))

	counter = kind{
		name: "counter", getter: "getSemaphore",
		inJava: func(o object) contender { return javaCounter{o} },
		inGo: func(ctx context.Context, c *rlock.Client, name string) contender {
			return goCounter{ctx, semaphore.NewCounter(c, name)}
		},
	}
	permits = kind{
		name: "permits", getter: "getPermitExpirableSemaphore",
		inJava: func(o object) contender { return &javaPermit{object: o} },
		inGo: func(ctx context.Context, c *rlock.Client, name string) contender {
			return &goPermit{ctx: ctx, sem: semaphore.Open(c, name)}
		},
	}
)

// javaObject returns the primitive on a thread of its own.
func (k kind) javaObject(t *testing.T, client object, name string) object {
	t.Helper()
	o := client.onNewThread().get(t, k.getter, text(name))
	t.Cleanup(o.endThread)
	if k.half != "" {
		o = o.get(t, k.half)
	}
	return o
}

// A conflict is a hold, and a request that it keeps out. A semaphore has one permit.
type conflict struct{ held, wanted kind }

func (c conflict) String() string { return c.held.name + "-blocks-" + c.wanted.name }

var (
	lockConflicts   = []conflict{{plain, plain}, {fenced, fenced}, {fair, fair}, {write, write}, {write, read}, {read, write}}
	leasedConflicts = append([]conflict{{permits, permits}}, lockConflicts...)
	allConflicts    = append([]conflict{{counter, counter}}, leasedConflicts...)
)
