package expect

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/relock-go/relock/rlock"
)

// Events is an Observer that keeps what it sees.
type Events struct {
	mu   sync.Mutex
	seen []rlock.Event
}

// Observe implements rlock.Observer.
func (e *Events) Observe(_ context.Context, event rlock.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seen = append(e.seen, event)
}

// Of returns the events of these types so far, in order.
func (e *Events) Of(types ...rlock.EventType) (events []rlock.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, event := range e.seen {
		if slices.Contains(types, event.Type) {
			events = append(events, event)
		}
	}
	return events
}

// Await waits until there are at least n events of a type.
func (e *Events) Await(t testing.TB, n int, eventType rlock.EventType) {
	t.Helper()
	Eventually(t, n, func() int { return min(len(e.Of(eventType)), n) }, string(eventType)+" events")
}

// Enqueue starts an acquire by the observed Client, and returns once it has begun to wait.
func (e *Events) Enqueue(ctx context.Context, t testing.TB, acquire Acquire, opts ...rlock.Option) Pending {
	t.Helper()
	before := len(e.Of(rlock.EventWait))
	pending := Start(ctx, acquire, opts...)
	e.Await(t, before+1, rlock.EventWait)
	return pending
}
