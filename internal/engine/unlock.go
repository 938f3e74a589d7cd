package engine

import (
	"context"

	"github.com/relock-go/relock/internal/errs"
)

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
