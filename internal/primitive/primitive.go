// Package primitive defines each primitive for the engine: its script, its keys and its traits.
package primitive

import (
	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/lua"
)

// Primitive is a kind with its keys, in the order that its script expects them.
type Primitive struct {
	kind   engine.Kind
	layout engine.Layout
}

// Name is the kind's name.
func (p *Primitive) Name() string { return p.kind.Name }

// At returns the primitive at a name.
func (p *Primitive) At(e *engine.Engine, name string, defaults engine.Options) *engine.Lock {
	return engine.NewLock(e, &p.kind, name, p.layout, defaults)
}

// Over returns the primitive at another lock's name, in that lock's store.
func (p *Primitive) Over(lock *engine.Lock) *engine.Lock { return lock.As(&p.kind, p.layout) }

// Plain is the reentrant lock.
var Plain = &Primitive{
	engine.Kind{Name: "lock", Script: lua.Lock, Leased: true, Owned: true, Exclusive: true, HandsOff: true, Yields: true, MinHold: true},
	plainLayout,
}

// Redlock is the plain lock on each of several servers. A hand-off could win on some and lose on others.
var Redlock = &Primitive{
	engine.Kind{Name: "redlock", Script: lua.Lock, Leased: true, Owned: true, Exclusive: true},
	plainLayout,
}

func plainLayout(key string, _ bool) ([]string, string) { return []string{key}, keys.LockChannel(key) }

// Fair is the first-come, first-served lock.
var Fair = &Primitive{
	engine.Kind{
		Name: "fair", Script: lua.Fair, Leased: true, Owned: true, Exclusive: true,
		Queued: true, ChannelPerWaiter: true, HandsOff: true, MinHold: true,
	},
	func(key string, _ bool) ([]string, string) {
		return append([]string{key, keys.FairList(key), keys.FairDeadlines(key)}, own(key, keys.Places, keys.Clients)...), keys.LockChannel(key)
	},
}

// Read is the shared side of a read-write lock.
var Read = &Primitive{
	engine.Kind{
		Name: "read", Script: lua.ReadWrite, Flags: "r", Leased: true, Owned: true, Crowd: true,
		Queued: true, HandsOff: true, Yields: true, SharedTTL: true,
	},
	readWriteLayout,
}

// Write is the exclusive side of a read-write lock.
var Write = &Primitive{
	engine.Kind{
		Name: "write", Script: lua.ReadWrite, Leased: true, Owned: true, Exclusive: true,
		Queued: true, HandsOff: true, Yields: true, SharedTTL: true,
	},
	readWriteLayout,
}

func readWriteLayout(key string, _ bool) ([]string, string) {
	side := own(key, keys.Holds, keys.Deadlines, keys.Readers, keys.Writers, keys.Clients, keys.Turn)
	return append([]string{key}, side...), keys.ReadWriteChannel(key)
}

// Permits is the semaphore whose callers bring the limit. Java cannot share it, so every waiter has a place.
var Permits = &Primitive{
	engine.Kind{Name: "semaphore", Script: lua.Permits, Leased: true, Queued: true, HandsOff: true},
	func(key string, _ bool) ([]string, string) { return permitsLayout(key, key) },
}

// StoredPermits is the semaphore whose limit is in Redis.
var StoredPermits = &Primitive{
	engine.Kind{Name: "semaphore", Script: lua.Permits, Flags: "s", Leased: true, Queued: true, HandsOff: true, Yields: true},
	func(key string, _ bool) ([]string, string) { return permitsLayout(key, keys.Permits(key)) },
}

func permitsLayout(key, permits string) ([]string, string) {
	return append([]string{key, permits}, own(key, keys.Places, keys.Clients)...), keys.SemaphoreChannel(key)
}

// Counter is Redisson's plain semaphore.
var Counter = &Primitive{
	engine.Kind{Name: "counter", Script: lua.Counter, Receipted: true},
	func(key string, _ bool) ([]string, string) { return []string{key}, keys.SemaphoreChannel(key) },
}

// Latch is the count-down latch.
var Latch = &Primitive{
	engine.Kind{Name: "latch", Script: lua.Latch, Crowd: true},
	func(key string, cluster bool) ([]string, string) {
		return []string{key}, keys.LatchChannel(key, cluster)
	},
}

// Any is whatever a name holds. It can only be inspected.
var Any = &Primitive{
	engine.Kind{Script: lua.Inspect},
	func(key string, _ bool) ([]string, string) {
		side := own(key, keys.Holds, keys.Deadlines, keys.Readers, keys.Writers, keys.Places)
		return append(append([]string{key}, side...), keys.FairList(key), keys.Permits(key)), ""
	},
}

func own(key string, roles ...string) []string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = keys.Own(role, key)
	}
	return names
}
