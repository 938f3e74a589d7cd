package engine

import (
	"context"
	"slices"
	"time"
)

// The types of event.
const (
	EventWait    = "wait"
	EventGrant   = "grant"
	EventFail    = "fail"
	EventRelease = "release"
	EventRenew   = "renew"
	EventLoss    = "loss"
)

// Event is described on the public type. An Activity is told with the same fields.
type Event struct {
	Type, Name, Kind, Owner, Label string
	Token                          int64
	Permits                        int
	Time                           time.Time
	Duration                       time.Duration
	Waited                         bool
	Err                            error
}

func (w *waiter) describe() Event {
	return Event{Name: w.name, Kind: w.kind.Name, Owner: w.owner, Label: w.options.Label, Permits: w.permits, Time: w.began}
}

func (h *Hold) describe() Event {
	return Event{Name: h.name, Kind: h.kind.Name, Owner: h.owner, Label: h.label, Token: h.token, Permits: h.permits, Time: h.since}
}

func (w *waiter) report(eventType string) {
	if len(w.engine.observers) == 0 {
		return
	}
	event := w.describe()
	event.Type, event.Time, event.Waited, event.Err = eventType, time.Now(), w.waited, w.fail(w.action(), w.err)
	event.Duration = event.Time.Sub(w.began)
	if w.hold != nil {
		event.Token = w.hold.token
	}
	w.engine.emit(w.ctx, event)
}

func (h *Hold) report(eventType string, duration time.Duration, err error) {
	if len(h.engine.observers) == 0 {
		return
	}
	event := h.describe()
	event.Type, event.Time, event.Duration, event.Err = eventType, time.Now(), duration, err
	h.engine.emit(h.base, event)
}

func (e *Engine) emit(ctx context.Context, event Event) {
	for _, d := range e.observers {
		d.add(delivery{ctx, event})
	}
}

// Holds describes the unreleased holds, oldest first.
func (e *Engine) Holds() (holds []Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	for h := range e.holds.all() {
		h.expire(now)
		event := h.describe()
		event.Err = h.ended()
		holds = append(holds, event)
	}
	slices.Reverse(holds)
	return holds
}

// Waiters describes the undecided acquires, oldest first.
func (e *Engine) Waiters() (waiters []Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for w := range e.waiters.all() {
		waiters = append(waiters, w.describe())
	}
	slices.Reverse(waiters)
	return waiters
}
