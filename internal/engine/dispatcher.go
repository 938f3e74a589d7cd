package engine

import (
	"context"
	"sync"
	"time"
)

const (
	// maxPendingEvents is how far an observer may fall behind before it misses events.
	maxPendingEvents = 1 << 16
	// drainWait is how long Close waits for an observer.
	drainWait = 2 * time.Second
)

type delivery struct {
	ctx   context.Context
	event Event
}

// dispatcher runs one observer on a goroutine of its own, where it can hold nothing up.
type dispatcher struct {
	observe func(context.Context, Event)

	mu      sync.Mutex
	pending []delivery
	idle    chan struct{} // nil unless the goroutine is running; closed when it ends
}

func (d *dispatcher) add(next delivery) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.pending) < maxPendingEvents {
		d.pending = append(d.pending, next)
	}
	if d.idle == nil {
		d.idle = make(chan struct{})
		go d.run()
	}
}

func (d *dispatcher) run() {
	ended := false
	defer func() {
		// The observer panicked or called Goexit, which costs only that event.
		if _ = recover(); !ended {
			go d.run()
		}
	}()
	for next, ok := d.take(); ok; next, ok = d.take() {
		d.observe(context.WithoutCancel(next.ctx), next.event)
	}
	ended = true
}

func (d *dispatcher) take() (next delivery, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.pending) == 0 {
		close(d.idle)
		d.idle = nil
		return next, false
	}
	next, d.pending[0] = d.pending[0], next
	d.pending = d.pending[1:]
	return next, true
}

func (d *dispatcher) drain() {
	d.mu.Lock()
	idle := d.idle
	d.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(drainWait):
		}
	}
}
