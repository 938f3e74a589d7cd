package main

import (
	"context"
	"errors"
	"time"

	"github.com/relock-go/relock/rlock"
)

// runOnce is what every host's scheduler calls on each tick. One of them runs the job.
func runOnce(ctx context.Context, c *rlock.Client, job func(context.Context) error) (ran bool, err error) {
	// MinHold must exceed the hosts' clock skew, and be shorter than the time between ticks.
	mu := rlock.New(c, "cron:invoices", rlock.Wait(0), rlock.MinHold(30*time.Second))
	err = mu.Do(ctx, func(ctx context.Context) error {
		ran = true
		return job(ctx)
	})
	if !ran && errors.Is(err, rlock.ErrBusy) {
		return false, nil
	}
	return ran, err
}
