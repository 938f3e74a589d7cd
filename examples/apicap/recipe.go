package main

import (
	"context"
	"time"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

// maxCalls is how many calls the partner allows at once, from all our hosts together.
const maxCalls = 3

// callPartner returns ErrBusy if no slot comes free in 5 seconds.
func callPartner(ctx context.Context, c *rlock.Client, call func(context.Context) error) error {
	slots := semaphore.New(c, "partner-api", maxCalls)
	// MaxHold ends the context of a call that hangs, and takes its slot back.
	return slots.Do(ctx, 1, call, rlock.Wait(5*time.Second), rlock.MaxHold(time.Minute))
}
