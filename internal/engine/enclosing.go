package engine

import (
	"time"

	"github.com/relock-go/relock/internal/errs"
)

var errUnderOwnHold = errs.Because(errs.ErrDeadlock, "waiting under the context of a hold that is in the way")

// enclosingHolds returns the holds at this name whose contexts the call is under.
// For a lock the innermost is enough; permits add up.
func (w *waiter) enclosingHolds() (holds []*Hold) {
	for enclosing := From(w.ctx); enclosing != nil; enclosing = From(enclosing.base) {
		for _, h := range enclosing.parts() {
			if h.engine == w.engine && h.key() == w.key() {
				if holds = append(holds, h); h.kind.Owned {
					return holds
				}
			}
		}
	}
	return holds
}

// heed notes a read hold that lets this one pass waiting writers, and fails a wait that could end
// only by being cancelled: the hold in its way ends the waiter's context as it goes.
func (w *waiter) heed(enclosing []*Hold, cancellable bool, now time.Time) error {
	permits := w.permits
	for _, h := range enclosing {
		if !h.live(now) {
			continue
		}
		permits += h.permits
		switch {
		case h.kind.Crowd && w.kind.Crowd:
			w.passes = true
		case h.private != w.private, !w.private && h.owner != w.owner, w.options.single(), !cancellable:
		case w.kind.Owned && h.kind.Owned && w.private, w.limit > 0 && permits > w.limit:
			return errUnderOwnHold
		}
	}
	return nil
}
