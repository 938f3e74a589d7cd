package engine

import (
	"errors"
	"runtime"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/wire"
)

// courtesyWait is how long a caller waits for a release whose result it does not need.
const courtesyWait = 250 * time.Millisecond

// release is the request that ends one hold.
type release struct {
	hold *Hold
	// outcome is known beforehand for a hold that was lost or already released.
	outcome error
	// unheeded says that the caller waits only briefly, and learns nothing from the reply.
	unheeded bool
	// wakes says that local waiters need a hint afterwards, having no attempt chained.
	wakes bool
	done  chan struct{} // takes one signal; nil if there is nothing to send
	call  wire.Call
}

func (t *target) releaseCall(owner, id, flags string) wire.Call {
	return wire.Call{
		Script: t.kind.Script, Step: wire.Release, Keys: t.keysFor(id), ExtraCost: t.extraCost(),
		Args: []string{owner, id, t.channel, t.kind.Flags + flags, ""},
	}
}

func (h *Hold) ownRelease(abort bool) wire.Call {
	return h.releaseCall(h.owner, h.id, flagIf(h.minHold, wire.FlagMinHold)+flagIf(abort, wire.FlagAbort))
}

// Release ends the hold. It takes no context: a cancelled request must still free its lock.
func (h *Hold) Release() error {
	if !h.Made() {
		return errNilHold
	}
	if h.group != nil {
		return h.releaseGroup()
	}
	h.engine.mu.Lock()
	r := h.beginRelease(false)
	h.engine.mu.Unlock()
	return h.fail("release", r.run())
}

// beginRelease ends the hold locally, before Redis can grant it to anyone else.
func (h *Hold) beginRelease(abort bool) *release {
	if h.released {
		return &release{outcome: errReleased}
	}
	now, s := time.Now(), h.site
	h.expire(now)
	h.released = true
	h.stop(errReleased, now)
	h.unlist()
	h.engine.scheduler.Cancel(&h.task)

	if h.swept {
		return &release{outcome: h.lost}
	}
	r := h.engine.spareReleases.Get().(*release)
	r.hold, r.outcome, r.unheeded, r.call = h, h.lost, abort || h.lost != nil, h.ownRelease(abort)
	r.call.Receiver, r.call.RetryUntil = r, now.Add(wire.Patience)
	r.wakes = s == nil || s.waitedOn()
	if s != nil && r.wakes && h.lost == nil {
		r.handOff(s, now)
	}
	return r
}

// handOff chains the next local waiters' attempts to the release, so that a critical section
// costs one round trip. At the end of a turn the release first offers the lock to other Clients.
func (r *release) handOff(s *site, now time.Time) {
	kind := r.hold.kind
	successors := s.successors(r.hold)
	r.call.Next = prepareChain(successors, now)
	var ownTurn time.Duration
	if r.call.Next != nil && kind.Yields {
		ownTurn = s.endTurn(now)
	}
	for _, w := range successors {
		w.handedTo, w.ownTurn = true, ownTurn
	}
	if ownTurn > 0 {
		r.call.Args[4] = "0"
		if s.store.Live(r.hold.channel) {
			r.call.Args[4] = "1"
		}
	}
	// A release that leaves an enclosing hold in place changes nothing for the waiters.
	r.wakes = r.call.Next == nil && (!kind.Owned || s.held[kind.side()] == 0)
}

// run sends the release and waits for it.
func (r *release) run() error {
	switch {
	case r.done == nil:
	case r.unheeded:
		r.hold.store.Send(&r.call)
	default:
		handsOff := r.call.Next != nil
		if r.hold.store.Run(&r.call); handsOff {
			runtime.Gosched() // the lock now waits on its new holder, so that goes first
		}
	}
	return r.wait(time.Time{})
}

// wait returns the outcome. An unheeded release is waited for until the time given, or briefly.
func (r *release) wait(until time.Time) error {
	switch {
	case r.done == nil:
	case !r.unheeded:
		<-r.done
		err, e := r.result(), r.hold.engine
		*r = release{done: r.done}
		e.spareReleases.Put(r)
		return err
	default:
		if until.IsZero() {
			until = time.Now().Add(courtesyWait)
		}
		select {
		case <-r.done:
		case <-time.After(time.Until(until)):
		}
	}
	return r.outcome
}

func (r *release) result() error {
	switch c := &r.call; {
	case errors.Is(c.Err, errs.ErrInvalid):
		return errRemoved
	case c.Err != nil:
		return c.Err
	case c.Status == wire.Gone && !c.Ran: // otherwise an earlier attempt is what removed it
		return errRemoved
	}
	return nil
}

// Answered keeps trying in the background after a failure, for as long as the lease could last.
func (r *release) Answered(c *wire.Call) {
	h := r.hold
	if c.Err != nil && !c.Permanent {
		again := wire.Call{
			Script: c.Script, Step: c.Step, Keys: c.Keys, Args: c.Args[:min(len(c.Args), 4)], ExtraCost: c.ExtraCost,
			Background: true, Receiver: (*hinter)(h.target),
			RetryUntil: h.since.Add(h.expires).Add(h.engine.config.Watchdog),
		}
		if !h.store.Closed() {
			h.store.Send(&again)
		}
	} else if r.wakes || c.Resent() {
		(*hinter)(h.target).Answered(c)
	}
	r.done <- struct{}{}
}

// hinter tells a name's local waiters that a call of this Client may have made room.
type hinter target

func (h *hinter) Answered(*wire.Call) {
	t := (*target)(h)
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	if s := t.engine.sites[t.siteKey()]; s != nil {
		s.hint()
	}
}
