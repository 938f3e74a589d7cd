package contract_test

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// trait says which promises apply to a kind.
type trait uint

const (
	reentrant trait = 1 << iota // has owners, and Unlock
	fenceable                   // takes Fenced
	shuttable                   // takes MinHold
	queryable                   // is a mutex, with HoldCount and the like
	oneName                     // is not a Multi
	oneMaster                   // is not a Redlock, so a fault in one request decides a call

	// busy marks a promise that keeps a processor busy. It runs alone, to spare the others' leases.
	busy

	everyKind trait = 0
	mutexLike       = reentrant | queryable | oneName
)

// lock is what every kind can do.
type lock interface {
	Lock(context.Context, ...rlock.Option) (*rlock.Hold, error)
	TryLock(context.Context, ...rlock.Option) (*rlock.Hold, error)
	Do(context.Context, func(context.Context) error, ...rlock.Option) error
}

type opener func(p *process, name string, defaults ...rlock.Option) lock

// kind makes a primitive act as a mutex.
type kind struct {
	name   string
	traits trait
	shown  rlock.Kind // as Inspect reports it while nobody waits
	open   opener
	// openRival opens what excludes the kind and is excluded by it, if it does not exclude itself.
	openRival opener
	// storesLimit says that the name must be given a limit first, which then persists.
	storesLimit bool
}

func (k kind) has(traits trait) bool { return k.traits&traits == traits }

func openPlain(p *process, name string, defaults ...rlock.Option) lock {
	return rlock.New(p.client(), name, defaults...)
}

func openWrite(p *process, name string, defaults ...rlock.Option) lock {
	return rreadwrite.New(p.client(), name, defaults...).Write()
}

var kinds = []kind{
	{name: "plain", traits: mutexLike | fenceable | shuttable | oneMaster, shown: rlock.KindLock, open: openPlain},
	{
		name: "fair", traits: mutexLike | fenceable | shuttable | oneMaster, shown: rlock.KindLock,
		open: func(p *process, name string, defaults ...rlock.Option) lock {
			return rfair.New(p.client(), name, defaults...)
		},
	},
	{name: "write", traits: mutexLike | fenceable | oneMaster, shown: rlock.KindWrite, open: openWrite},
	{
		name: "read", traits: mutexLike | oneMaster, shown: rlock.KindRead, openRival: openWrite,
		open: func(p *process, name string, defaults ...rlock.Option) lock {
			return rreadwrite.New(p.client(), name, defaults...).Read()
		},
	},
	{
		name: "permit", traits: oneName | oneMaster, shown: rlock.KindSemaphore,
		open: func(p *process, name string, defaults ...rlock.Option) lock {
			return onePermit{semaphore.New(p.client(), name, 1, defaults...)}
		},
	},
	{
		name: "stored", traits: oneName | oneMaster, shown: rlock.KindSemaphore, storesLimit: true,
		open: func(p *process, name string, defaults ...rlock.Option) lock {
			return onePermit{semaphore.Open(p.client(), name, defaults...)}
		},
	},
	{
		name: "multi", traits: reentrant | fenceable | shuttable | oneMaster,
		open: func(p *process, name string, defaults ...rlock.Option) lock {
			return rlock.Multi(rlock.New(p.client(), name, defaults...), rfair.New(p.client(), p.world.name+"second", defaults...))
		},
	},
}

var redlockKind = kind{
	name: "redlock", traits: mutexLike | fenceable, shown: rlock.KindLock,
	open: func(p *process, name string, defaults ...rlock.Option) lock {
		mu, err := redlock.New(p.clients, name, defaults...)
		require.NoError(p.world, err)
		return mu
	},
}

type onePermit struct{ *semaphore.Semaphore }

func (s onePermit) Lock(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
	return s.Acquire(ctx, 1, opts...)
}

func (s onePermit) TryLock(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
	return s.TryAcquire(ctx, 1, opts...)
}

func (s onePermit) Do(ctx context.Context, fn func(context.Context) error, opts ...rlock.Option) error {
	return s.Semaphore.Do(ctx, 1, fn, opts...)
}

// inspectable is a kind with the trait oneName.
type inspectable interface {
	Inspect(context.Context) (rlock.Info, error)
}

// mutex is a kind with the trait queryable.
type mutex interface {
	rlock.Locker
	HoldCount(context.Context) (int, error)
	IsHeld(context.Context) (bool, error)
	IsLocked(context.Context) (bool, error)
	TTL(context.Context) (time.Duration, error)
	ForceUnlock(context.Context) (bool, error)
	LastToken(context.Context) (int64, error)
}
