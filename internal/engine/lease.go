package engine

import (
	"sync/atomic"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

// lostPeriods is how many watchdog periods a lost hold stays with an owner that never releases it.
const lostPeriods = 10

// The ways to lose a hold.
var (
	errMaxHold   = errs.Because(errs.ErrLost, "MaxHold was reached")
	errRanOut    = errs.Because(errs.ErrLost, "its lease ran out")
	errUnrenewed = errs.Because(errs.ErrLost, "Redis confirmed no renewal in time")
	errRemoved   = errs.Because(errs.ErrLost, "it was removed from Redis")
)

// margin is the part of a lease that its holder does not use: 1% for clocks that run at
// different rates, and a little for rounding and for a timer to fire.
func margin(lease time.Duration) time.Duration {
	return lease/100 + min(lease/10, 20*time.Millisecond) + time.Millisecond
}

// padded is a lease that leaves d after its margin.
func padded(d time.Duration) time.Duration { return d + d/50 + 25*time.Millisecond }

// trustedUntil counts from when the request was sent. Counting from its reply would let a slow
// network keep us believing in a lease that Redis has already given to someone else.
func trustedUntil(sentAt time.Time, lease time.Duration) time.Time {
	return sentAt.Add(lease - margin(lease))
}

// lease is a single hold's state, guarded by its engine's mutex. Its times count from since.
type lease struct {
	*target
	id, owner, label string
	token            int64
	since            time.Time

	trusted atomic.Int64  // until when the holder may act; read without the mutex
	ends    time.Duration // until when the confirmed lease could be trusted, if nobody cut it
	expires time.Duration // when that lease is over in Redis
	maxHold time.Duration // or 0
	renewAt time.Duration
	task    schedule.Task

	site    *site // nil once the hold has ended
	inAll   link[*Hold]
	inStack link[*Hold]
	lost    error
	lostAt  time.Duration

	fixed, minHold, inDo, private bool
	listed                        bool // still in its owner's stack
	swept                         bool // lost, and its release already sent
	released                      bool
}

func (w *waiter) newHold(c *wire.Call, now time.Time) *Hold {
	e, s := w.engine, w.line.site
	h := &Hold{base: w.ctx, lease: lease{
		target: w.target, id: w.id, owner: w.owner, label: w.options.Label, token: c.Int(wire.Token), since: c.SentAt,
		site: s, fixed: w.options.Lease != nil, minHold: w.options.MinHold != nil, inDo: w.inDo, private: w.private, listed: true,
	}}
	if w.options.MaxHold != nil {
		h.maxHold = *w.options.MaxHold
	}
	if w.outer != nil && w.kind.Exclusive {
		h.token = w.outer.token
	}

	s.held[w.kind.side()]++
	s.holder = w.owner
	e.holds.add(&h.inAll, h)
	if w.kind.Owned {
		key := h.stackKey(h.owner)
		stack := e.stacks[key]
		stack.holds[h.kind.side()].add(&h.inStack, h)
		e.stacks[key] = stack
	}
	h.confirm(c.SentAt, w.lease)
	h.expire(now)
	return h
}

// confirm records that Redis kept the hold for lease more, at some time after sentAt.
func (h *Hold) confirm(sentAt time.Time, lease time.Duration) {
	watchdog, sent := h.engine.config.Watchdog, sentAt.Sub(h.since)
	if lease > 0 {
		h.ends = max(h.ends, sent+lease-margin(lease))
		h.expires = max(h.expires, sent+lease)
	}
	if h.maxHold > 0 {
		h.ends = min(h.ends, h.maxHold)
	}
	trusted := h.ends
	if h.kind.SharedTTL {
		trusted = min(trusted, sent+watchdog-margin(watchdog))
	}
	h.trusted.Store(max(h.trusted.Load(), int64(trusted)))

	// Aligned, so that holds taken at different moments are renewed in few batches.
	period := watchdog / 3
	h.renewAt = h.engine.scheduler.Align(sentAt.Add(period), period/8).Sub(h.since)
	h.reschedule()
}

func (h *Hold) reschedule() { h.wakeAt(min(h.renewAt, time.Duration(h.trusted.Load()))) }

func (h *Hold) wakeAt(offset time.Duration) {
	if !h.store.Closed() {
		h.engine.scheduler.Set(&h.task, h.since.Add(offset), (*holdTimer)(h))
	}
}

func (h *Hold) live(now time.Time) bool {
	h.expire(now)
	return h.lost == nil && !h.released
}

// lapsed reports whether a lost hold is just a fixed lease that has run out, which outside Do
// does not stand in the way of a new acquire.
func (h *Hold) lapsed(now time.Time) bool {
	return h.fixed && !h.inDo && now.Sub(h.since) >= h.ends
}

// expire loses the hold if its time is up.
func (h *Hold) expire(now time.Time) {
	trusted := time.Duration(h.trusted.Load())
	switch {
	case h.lost != nil || h.released || now.Sub(h.since) < trusted:
	case trusted == h.maxHold:
		h.lose(now, errMaxHold)
	case h.fixed && trusted == h.ends:
		h.lose(now, errRanOut)
	default:
		h.lose(now, errUnrenewed)
	}
}

// removed loses a hold that Redis no longer has.
func (h *Hold) removed(now time.Time) {
	if h.live(now) {
		h.expires = 0
		h.lose(now, errRemoved)
	}
}

// lose tells the holder at once, but leaves the lease to run out in Redis: that is its time to stop.
func (h *Hold) lose(now time.Time, reason error) {
	h.lost, h.lostAt = reason, now.Sub(h.since)
	h.stop(h.fail("hold", h.lost), now)
	h.wakeAt(h.expires)
}

// orphan is Close's end of a hold, which can still be released.
func (h *Hold) orphan() {
	h.stop(h.fail("hold", errs.ErrClosed), time.Now())
	h.engine.scheduler.Cancel(&h.task)
}

// stop ends the hold for its holder, and for the local waiters behind it.
func (h *Hold) stop(cause error, now time.Time) {
	s := h.site
	if s == nil {
		return
	}
	h.site = nil
	s.held[h.kind.side()]--
	s.tidy()
	h.end(cause)
	if cause == errReleased { //nolint:errorlint // this very value
		h.report(EventRelease, now.Sub(h.since), nil)
	} else {
		h.report(EventLoss, now.Sub(h.since), cause)
	}
}

func (h *Hold) unlist() {
	if !h.listed {
		return
	}
	e := h.engine
	h.listed = false
	e.holds.remove(&h.inAll)
	if h.kind.Owned {
		key := h.stackKey(h.owner)
		stack := e.stacks[key]
		stack.holds[h.kind.side()].remove(&h.inStack)
		e.putStack(key, stack)
	}
}

// holdTimer is a hold as the task that renews it, loses it, and clears it away.
type holdTimer Hold

func (timer *holdTimer) Due() {
	h, now := (*Hold)(timer), time.Now()
	e := h.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if h.released || h.store.Closed() {
		return
	}
	age := now.Sub(h.since)
	if h.live(now) {
		if age >= h.renewAt {
			// If this one gets no answer, another follows on a different connection.
			h.renewAt = age + e.config.Watchdog/6
			h.store.Send(h.renewal(h.nextLease(now), &renewal{hold: h}))
		}
		h.reschedule()
		return
	}

	forgetAt := h.lostAt + lostPeriods*min(e.config.Watchdog, MaxSpan/lostPeriods)
	switch {
	case !h.swept && age < h.expires:
		h.wakeAt(min(h.expires, max(forgetAt, age+time.Second)))
	case !h.swept:
		// An enclosing hold keeps the key alive, so this one must be taken out of the count.
		h.swept = true
		call := h.ownRelease(false)
		call.Background, call.RetryUntil, call.Receiver = true, now.Add(e.config.Watchdog), (*hinter)(h.target)
		h.store.Send(&call)
		fallthrough
	default:
		if age < forgetAt {
			h.wakeAt(forgetAt)
		}
	}
	if age >= forgetAt {
		h.unlist()
	}
}
