// Package latch is a count-down latch on Redis: Redisson's RCountDownLatch.
package latch

import (
	"context"
	"strconv"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/rlock"
)

// Latch lets any number of processes wait until others have counted it down to zero.
// A missing latch is open. A change counts once, even when it has to be sent again.
// It is safe to share.
//
// It has no generations: if it is set again the moment it opens, a waiter can miss the opening.
// Use a new name for each round.
type Latch struct{ lock *engine.Lock }

// New returns the latch at name. It does no I/O.
func New(c *rlock.Client, name string) *Latch {
	return &Latch{primitive.Latch.At((*engine.Engine)(c), name, engine.Options{})}
}

// Name is the name given to [New].
func (l *Latch) Name() string { return l.lock.Name() }

// TrySet closes an open latch with a count of at least 1, and reports false if it is closed already.
func (l *Latch) TrySet(ctx context.Context, n int) (bool, error) {
	if err := primitive.CheckAmount("set", l.Name(), n, 1, primitive.MaxAmount); err != nil {
		return false, err
	}
	return l.lock.Changed(ctx, engine.Request{Action: "set", Step: "try_set", Subject: strconv.Itoa(n)})
}

// CountDown takes one off the count, and opens the latch at zero. It does nothing to an open one.
// It works under a cancelled context.
func (l *Latch) CountDown(ctx context.Context) error {
	_, err := l.lock.Change(ctx, engine.Request{Action: "count down", Step: "count_down", Releases: true})
	return err
}

// Count is the count left, or 0 if the latch is open.
func (l *Latch) Count(ctx context.Context) (int, error) {
	n, err := l.lock.Number(ctx, engine.Request{Action: "read", Step: "get"})
	return int(n), err
}

// Wait returns once the latch is open. If [rlock.Wait] or the context's deadline ends first,
// the error matches [rlock.ErrBusy].
func (l *Latch) Wait(ctx context.Context, opts ...rlock.Option) error {
	_, err := l.lock.Acquire(ctx, engine.Apply(engine.Options{}, opts))
	return err
}

// Delete opens the latch whatever its count, and reports whether it was closed.
func (l *Latch) Delete(ctx context.Context) (bool, error) {
	return l.lock.Changed(ctx, engine.Request{Action: "delete", Step: "delete"})
}
