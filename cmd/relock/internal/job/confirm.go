//go:build unix

package job

import (
	"context"
	"time"
)

// confirm asks Redis to keep the hold, and returns until when the command may therefore run.
// The hold's own context ends too near the lock's expiry to leave room for a grace period.
func (j Job) confirm(ctx context.Context) (time.Time, error) {
	sent := time.Now()
	margin := j.Watchdog / 10 // for clock drift, and for SIGKILL to take effect
	return sent.Add(j.Watchdog - margin), j.Hold.Extend(ctx, j.Watchdog)
}

// keepConfirming sends each new deadline until ctx ends. It asks more often than the watchdog
// renews, so that a lock that was broken is noticed within a second.
func (j Job) keepConfirming(ctx context.Context, deadlines chan<- time.Time) {
	ticker := time.NewTicker(min(j.Watchdog/10, time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if deadline, err := j.confirm(ctx); err == nil {
			select {
			case <-ctx.Done():
			case deadlines <- deadline:
			}
		}
	}
}
