package main

import (
	"context"
	"errors"

	"github.com/relock-go/relock/rlock"
)

// dispatch queues a report, or returns ErrBusy if it is already queued or being built anywhere.
func dispatch(ctx context.Context, c *rlock.Client, report string, queue chan<- *rlock.Hold) error {
	// Without NewOwner, this goroutine's next dispatch of the report would re-enter and succeed.
	hold, err := rlock.New(c, report).TryLock(rlock.NewOwner(ctx))
	if err != nil {
		return err
	}
	select {
	case queue <- hold:
		return nil
	case <-ctx.Done():
		return errors.Join(ctx.Err(), hold.Release())
	}
}

// work builds a queued report. The hold's context carries its owner, so build can re-enter.
func work(hold *rlock.Hold, build func(ctx context.Context, report string) error) (err error) {
	defer func() { err = errors.Join(err, hold.Release()) }()
	if err := hold.Err(); err != nil {
		return err // lost while it was queued
	}
	return build(hold.Context(), hold.Name())
}
