package engine

import (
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
	case !sameSide && side == mainSide && !w.private:
		return nil, nil // it may be the writer through another Client, which only Redis knows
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
