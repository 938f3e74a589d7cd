package engine

import (
	"context"
	"time"

	"github.com/relock-go/relock/internal/errs"
)

type stackKey struct{ key, scope, owner string }

// stack is one owner's unreleased holds at one name, and, if others can share the owner, its waiters.
// A plain and a fair lock of one name share it, as they share the hash.
type stack struct {
	holds   [sides]list[*Hold]
	waiters list[*waiter]
}

func (t *target) stackKey(owner string) stackKey { return stackKey{t.key(), t.scope, owner} }

func (e *Engine) putStack(key stackKey, s stack) {
	if s == (stack{}) {
		delete(e.stacks, key)
	} else {
		e.stacks[key] = s
	}
}

// innermost returns the hold that a new acquire would be nested in.
func innermost(holds list[*Hold], now time.Time) *Hold {
	for h := range holds.all() {
		if h.expire(now); h.lost == nil || !h.lapsed(now) {
			return h
		}
	}
	return nil
}

// findOuter returns the owner's hold that an acquire re-enters, or why it cannot go on.
func (w *waiter) findOuter(now time.Time) (*Hold, error) {
	if !w.kind.Owned {
		return nil, nil
	}
	s, side := w.engine.stacks[w.stackKey(w.owner)], w.kind.side()
	outer := innermost(s.holds[side], now)
	sameSide := outer != nil
	if !sameSide {
		outer = innermost(s.holds[1-side], now)
	}
	switch {
	case outer == nil:
		return nil, nil
	case outer.lost != nil:
		return nil, outer.lost
	case outer.kind.SharedTTL != w.kind.SharedTTL:
		return nil, errs.Invalidf("the name is held as another kind of lock")
	case !sameSide && side == mainSide:
		return nil, errs.Because(errs.ErrDeadlock, "a reader cannot take the write lock")
	case sameSide && w.options.NonReentrant:
		return nil, errs.Because(errs.ErrDeadlock, "the owner already holds it")
	}
	return outer, nil
}

// wakeOwner lets an owner's resting waiters ask out of turn, because it holds the lock now.
func (t *target) wakeOwner(owner string) {
	var sleepers []*waiter
	for w := range t.engine.stacks[t.stackKey(owner)].waiters.all() {
		sleepers = append(sleepers, w)
	}
	for _, w := range sleepers {
		if w.state == resting && !w.finished {
			w.line.resting.Remove(&w.entry)
			w.ask()
		}
	}
}

var errUnderOwnHold = errs.Because(errs.ErrDeadlock, "waiting under the context of a hold that is in the way")

// readContext learns from the holds whose contexts the call is under. It notes a read hold that
// lets this one pass waiting writers, and fails a wait that could end only by being cancelled.
func (w *waiter) readContext(now time.Time) error {
	permits := w.permits
	for enclosing := From(w.ctx); enclosing != nil; enclosing = From(enclosing.base) {
		for _, h := range enclosing.parts() {
			if h.engine != w.engine || h.key() != w.key() || !h.live(now) {
				continue
			}
			permits += h.permits
			switch {
			case h.kind.Crowd && w.kind.Crowd:
				w.passes = true
				return nil
			case !w.private || !h.private || w.options.single() || w.ctx.Done() == nil:
			case w.kind.Owned && h.kind.Owned, w.limit > 0 && permits > w.limit:
				return errUnderOwnHold
			}
		}
	}
	return nil
}

// Unlock releases the calling owner's newest hold, which another Client may have taken.
func (l *Lock) Unlock(ctx context.Context) error { return l.unlock(ctx) }

func (t *target) unlock(ctx context.Context) error {
	owner, private, err := t.caller(ctx)
	if err != nil {
		return t.fail("unlock", err)
	}
	e := t.engine
	e.mu.Lock()
	if newest := e.stacks[t.stackKey(owner)].holds[t.kind.side()].newest; newest != nil {
		release := newest.value.beginRelease(false)
		e.mu.Unlock()
		return t.fail("unlock", release.run())
	}
	e.mu.Unlock()
	if private {
		return t.fail("unlock", errs.ErrNotHeld)
	}
	ended, err := t.change(ctx, Request{Action: "unlock", Step: "unlock", Subject: owner, Releases: true})
	if err == nil && ended == 0 {
		return t.fail("unlock", errs.ErrNotHeld)
	}
	return err
}

func (t *target) caller(ctx context.Context) (owner string, private bool, err error) {
	if err := t.usable(ctx); err != nil {
		return "", false, err
	}
	return t.engine.identity.Of(ctx)
}
