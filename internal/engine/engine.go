// Package engine is what every primitive shares: waiting, hand-off, renewal, loss and undoing.
//
// It is a state machine under one mutex. Replies, messages and timers move it on; a caller's
// goroutine only starts its acquire and sleeps until that is decided. Nothing here blocks or
// runs a user's code while it has the mutex.
package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/owner"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wake"
	"github.com/relock-go/relock/internal/wire"
)

// maxReplicaGrace outlasts the time from Sentinel promoting a replica to its announcing that.
const maxReplicaGrace = 5 * time.Second

// Config is a Client's settings, already checked.
type Config struct {
	Watchdog  time.Duration
	Prefix    string
	Replicas  *int
	Sharded   *bool
	Observers []func(context.Context, Event)
}

// Engine is a Client.
type Engine struct {
	config Config
	// watchdogMillis is the usual lease, written once.
	watchdogMillis string
	identity       *owner.Identity
	scheduler      *schedule.Scheduler
	home           *Deployment
	observers      []*dispatcher
	closing        sync.Once
	// The bulk of what a lock cycle would allocate. They are the Client's own because
	// their channels may belong to a synctest bubble.
	spareWaiters, spareReleases sync.Pool

	mu         sync.Mutex
	listening  int // sites with a subscription, working or not
	sites      map[siteKey]*site
	stacks     map[stackKey]stack
	tickets    map[string]struct{}
	waiters    list[*waiter]
	holds      list[*Hold]
	spareLines spares[line]
	spareSites spares[site]
	stores     map[string]Store
	partners   map[*Engine]struct{} // the Clients that share one of those with this one, either way
}

// New does no I/O.
func New(rdb redis.UniversalClient, config Config) (*Engine, error) {
	identity, err := owner.NewIdentity()
	if err != nil {
		return nil, err
	}
	scheduler := schedule.New()
	link := wire.NewLink(rdb, scheduler, wire.Config{
		Replicas:     config.Replicas,
		ReplicaGrace: min(config.Watchdog/3, maxReplicaGrace),
		Sharded:      config.Sharded,
	})
	e := &Engine{
		config: config, watchdogMillis: Millis(config.Watchdog), identity: identity, scheduler: scheduler,
		home:  &Deployment{Link: link, Hub: wake.NewHub(link, scheduler)},
		sites: map[siteKey]*site{}, stacks: map[stackKey]stack{}, tickets: map[string]struct{}{},
		stores: map[string]Store{}, partners: map[*Engine]struct{}{},
	}
	e.spareWaiters.New = func() any { return &waiter{done: make(chan struct{}, 1)} }
	e.spareReleases.New = func() any { return &release{done: make(chan struct{}, 1)} }
	for _, observe := range config.Observers {
		e.observers = append(e.observers, &dispatcher{observe: observe})
	}
	return e, nil
}

// Made reports whether e came from New.
func (e *Engine) Made() bool { return e != nil && e.home != nil }

// Home is the Client's own deployment.
func (e *Engine) Home() *Deployment { return e.home }

// Scheduler is the Client's scheduler.
func (e *Engine) Scheduler() *schedule.Scheduler { return e.scheduler }

// Prefix is what every name's key starts with.
func (e *Engine) Prefix() string { return e.config.Prefix }

// ID is unique to the Client.
func (e *Engine) ID() string { return e.identity.String() }

// Compare orders Clients by watchdog, and otherwise in some fixed way.
func Compare(a, b *Engine) int {
	return cmp.Or(cmp.Compare(a.config.Watchdog, b.config.Watchdog), cmp.Compare(a.ID(), b.ID()))
}

// Owner is the owner that the calling goroutine has under ctx.
func (e *Engine) Owner(ctx context.Context) string {
	id, _, _ := e.identity.Of(ctx)
	return id
}
