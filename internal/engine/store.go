package engine

import (
	"sync/atomic"

	"github.com/relock-go/relock/internal/wake"
	"github.com/relock-go/relock/internal/wire"
)

// Store is where a lock lives: one deployment, or a majority of several.
type Store interface {
	// Send and Run are as wire.Link's.
	Send(*wire.Call)
	Run(*wire.Call)
	// Closed reports whether a Client that the store needs has been closed.
	Closed() bool
	// Listen, Leave and Live are as wake.Hub's.
	Listen(key, channel string, listener wake.Listener)
	Leave(channel string, listener wake.Listener)
	Live(channel string) bool
}

// Deployment is the Store of a single Client.
type Deployment struct {
	*wire.Link
	*wake.Hub
	closed atomic.Bool
}

// Closed reports whether the Client's Close has begun.
func (d *Deployment) Closed() bool { return d.closed.Load() }

// SharedStore returns the Store over some Clients that is kept under a scope.
// build makes it the first time.
func (e *Engine) SharedStore(scope string, over []*Engine, build func() Store) Store {
	e.mu.Lock()
	store := e.stores[scope]
	e.mu.Unlock()
	if store != nil {
		return store
	}

	// Introduced first, so that a Close of any of them finds whatever is done in the store.
	for _, other := range over {
		e.meet(other)
		other.meet(e)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stores[scope] == nil {
		e.stores[scope] = build()
	}
	return e.stores[scope]
}

func (e *Engine) meet(partner *Engine) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.partners[partner] = struct{}{}
}
