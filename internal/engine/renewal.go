package engine

import (
	"context"
	"errors"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/wire"
)

// nextLease is what the watchdog asks for. A fixed lease asks for nothing, and so is only checked.
func (h *Hold) nextLease(now time.Time) time.Duration {
	if h.fixed {
		return 0
	}
	return h.capped(h.engine.config.Watchdog, now)
}

func (h *Hold) capped(lease time.Duration, now time.Time) time.Duration {
	if h.maxHold == 0 {
		return lease
	}
	return min(lease, padded(h.maxHold-now.Sub(h.since)))
}

// renewal is one request to keep a hold.
type renewal struct {
	hold  *Hold
	lease time.Duration
	done  chan error // for Extend
	call  wire.Call
	args  [4]string
}

func (h *Hold) renewal(lease time.Duration, r *renewal) *wire.Call {
	r.lease, r.args = lease, [...]string{h.owner, h.id, h.engine.millis(lease), h.kind.Flags}
	r.call = wire.Call{
		Script: h.kind.Script, Step: wire.Renew, Keys: h.keys, Args: r.args[:],
		ExtraCost: h.extraCost(), Confirm: lease > 0 || h.kind.SharedTTL, Receiver: r,
	}
	return &r.call
}

// Answered moves the deadline only for a renewal that Redis and its replicas confirmed in time.
func (r *renewal) Answered(c *wire.Call) {
	h, now := r.hold, time.Now()
	e := h.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case !h.live(now) || h.store.Closed():
	case errors.Is(c.Err, errs.ErrInvalid), c.Err == nil && c.Status != wire.OK:
		h.removed(now)
	case c.Err != nil:
		h.report(EventRenew, now.Sub(c.SentAt), h.fail("renew", c.Err))
		h.renewAt = min(h.renewAt, now.Sub(h.since)+min(e.config.Watchdog/24, backstop/2))
		h.reschedule()
	default:
		h.report(EventRenew, now.Sub(c.SentAt), nil)
		h.confirm(c.SentAt, r.lease)
	}
	if r.done != nil {
		r.done <- h.fail("extend", c.Err)
	}
}

// Extend makes the hold last at least d more, within its MaxHold.
func (h *Hold) Extend(ctx context.Context, d time.Duration) error {
	if err := h.Err(); err != nil {
		return err
	}
	first := h.parts()[0]
	if err := errors.Join(first.usable(ctx), CheckSpan("Extend", d, MinLease)); err != nil {
		return first.fail("extend", err)
	}
	if err := ctx.Err(); err != nil {
		return first.fail("extend", err)
	}

	now, done := time.Now(), make(chan error, len(h.parts()))
	for _, part := range h.parts() {
		call := part.renewal(part.capped(padded(d), now), &renewal{hold: part, done: done})
		call.RetryUntil = now.Add(wire.Patience)
		part.store.Send(call)
	}
	var failure error
	for range h.parts() {
		select {
		case err := <-done:
			failure = errors.Join(failure, err)
		case <-ctx.Done():
			return first.fail("extend", interrupted(ctx))
		}
	}
	if err := h.Err(); err != nil {
		return err
	}
	return failure
}

func (e *Engine) millis(d time.Duration) string {
	if d == e.config.Watchdog {
		return e.watchdogMillis
	}
	return Millis(d)
}
