package engine

import (
	"maps"
	"sync"

	"github.com/relock-go/relock/internal/errs"
)

// Close fails the waiters and ends the holds' contexts, also those that another Client keeps
// in a store with this one. It frees no lock: its holder may still be running.
func (e *Engine) Close() {
	e.closing.Do(func() {
		e.home.closed.Store(true)
		for partner := range e.partFrom(e) {
			partner.partFrom(e)
		}

		// Side by side, since each can wait out a timeout on a silent server.
		var hub sync.WaitGroup
		hub.Go(e.home.Hub.Close)
		e.home.Link.Close()
		hub.Wait()
		e.scheduler.Rest()
		for _, d := range e.observers {
			d.drain()
		}
	})
}

// partFrom ends whatever needed a Client that is now closed, and returns the partners that remain.
func (e *Engine) partFrom(closed *Engine) (partners map[*Engine]struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for w := range e.waiters.all() {
		if w.store.Closed() {
			w.abandon(errs.ErrClosed)
		}
	}
	for h := range e.holds.all() {
		if h.store.Closed() {
			h.orphan()
		}
	}
	maps.DeleteFunc(e.stores, func(_ string, s Store) bool { return s.Closed() })
	delete(e.partners, closed)
	return maps.Clone(e.partners)
}
