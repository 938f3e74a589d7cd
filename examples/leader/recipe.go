package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/relock-go/relock/rlock"
)

// campaign runs lead on one host at a time, until ctx ends. lead must return when its context does.
func campaign(ctx context.Context, c *rlock.Client, lead func(context.Context) error) error {
	mu := rlock.New(c, "leader", rlock.Fenced())
	for {
		err := mu.Do(ctx, lead)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, rlock.ErrClosed), errors.Is(err, rlock.ErrInvalid):
			return err
		}
		slog.Warn("not leading; standing again", "reason", err)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}
