package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/keys"
)

const maxNameBytes = 4096

// Lock is one name under one Kind. It never changes once made, and keeps no per-acquire state.
// The public lock types are defined on it.
type Lock struct{ target }

// target is embedded so that a type defined on Lock keeps the method that Multi looks for.
type target struct {
	engine   *Engine
	store    Store
	kind     *Kind
	name     string
	keys     []string
	channel  string
	scope    string   // keeps apart the waiters of one key that are judged differently
	defaults *Options // nil if there are none, as for most of the locks that a process holds
	permits  int
	limit    int
	err      error // constructors return none, so each call does
}

func (t *target) member() *target { return t }

// Layout gives the keys and the channel that go with a name's key, which is the first.
type Layout func(key string, cluster bool) (keys []string, channel string)

// NewLock does no I/O. A bad argument is reported by each call.
func NewLock(e *Engine, kind *Kind, name string, layout Layout, defaults Options) *Lock {
	l := &Lock{target{engine: e, kind: kind, name: name}}
	if defaults != (Options{}) {
		l.defaults = new(defaults)
	}
	if !e.Made() {
		l.err = errs.Invalidf("the Client is not from NewClient")
		return l
	}
	l.store = e.home
	l.keys, l.channel = layout(e.config.Prefix+name, e.home.IsCluster())
	l.err = e.checkName(name)
	return l
}

func (e *Engine) checkName(name string) error {
	switch {
	case name == "" || len(name) > maxNameBytes:
		return errs.Invalidf("a name must have 1 to %d bytes, not %d", maxNameBytes, len(name))
	case e.home.IsCluster() && !keys.KeepsSlot(e.config.Prefix+name):
		return errs.Invalidf("on a cluster, the braces in a name must form a hash tag, such as {user:7}")
	}
	return nil
}

// Name is the name without the Client's prefix.
func (l *Lock) Name() string { return l.name }

// Defaults are the options given to the constructor.
func (l *Lock) Defaults() Options { return l.defaultOptions() }

func (t *target) defaultOptions() Options {
	if t.defaults == nil {
		return Options{}
	}
	return *t.defaults
}

// Err is what was wrong with the constructor's arguments.
func (l *Lock) Err() error { return l.err }

// Weighted returns the lock for a request of some permits, out of a limit or 0 if that is stored.
func (l *Lock) Weighted(permits, limit int) *Lock {
	weighted := *l
	weighted.permits, weighted.limit = permits, limit
	if !l.kind.Queued {
		// With no order to keep, a large request must not hold up a small one.
		weighted.scope = strconv.Itoa(permits)
	}
	return &weighted
}

// Across returns the lock as held in a store that spans several Clients.
func (l *Lock) Across(peers []*Engine, scope string, store Store) *Lock {
	spread := *l
	spread.scope, spread.store = scope, store
	for _, peer := range peers {
		spread.err = cmp.Or(spread.err, peer.checkName(l.name))
	}
	return &spread
}

func (t *target) key() string { return t.keys[0] }

// usable checks everything about a call that needs no lock and no Redis.
func (t *target) usable(ctx context.Context) error {
	switch {
	case t.err != nil:
		return t.err
	case t.engine == nil:
		return errs.Invalidf("the lock is not from a constructor")
	case ctx == nil:
		return errs.Invalidf("the context is nil")
	}
	return nil
}

// newID returns a hold id. A permit's also carries what Inspect shows, since its set has no other room.
func (t *target) newID(owner, label string) string {
	id := t.engine.identity.NextID()
	if t.permits == 0 || !t.kind.Leased {
		return id
	}
	return fmt.Sprintf("%s %d %d %d %d %s%s", id, t.permits, t.limit, time.Now().UnixMilli(), len(owner), owner, label)
}

// keysWith adds the key that only some steps use.
func (t *target) keysWith(extra string) []string { return append(slices.Clip(t.keys), extra) }

func (t *target) keysFor(id string) []string {
	if t.kind.Receipted {
		return t.keysWith(keys.Receipt(t.key(), id))
	}
	return t.keys
}

// extraCost is the work of touching each permit, in the units of lua.Script.Cost.
func (t *target) extraCost() int {
	if !t.kind.Leased {
		return 0
	}
	return t.permits / 4
}

func (t *target) fail(action string, err error) error { return errs.During(action, t.name, err) }

// Acquire takes the lock. The Hold is nil for a kind that is not Leased.
func (l *Lock) Acquire(ctx context.Context, options Options) (*Hold, error) {
	return l.start(ctx, options, false).await()
}

// Do runs fn under the lock.
func (l *Lock) Do(ctx context.Context, options Options, fn func(context.Context) error) error {
	if fn == nil {
		return l.fail("do", errNilFunction)
	}
	h, err := l.start(ctx, options, true).await()
	if err != nil {
		return err
	}
	return h.run(ctx, fn)
}

var errNilFunction = errs.Invalidf("the function is nil")
