package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// request is the lock that a run asks for.
type request struct {
	name, label       string
	fair, read, write bool
	limit, permits    int
	wait, minHold     time.Duration
	bounded           bool // wait applies
	noToken           bool
}

func (r *request) wantsPermits() bool { return r.limit > 0 || r.permits > 0 }

func (r *request) check() error {
	kinds := 0
	for _, chosen := range []bool{r.fair, r.read, r.write, r.wantsPermits()} {
		if chosen {
			kinds++
		}
	}
	switch {
	case kinds > 1:
		return errors.New("choose one of --fair, --read, --write and --limit or --permits")
	case r.wait < 0 || r.minHold < 0:
		return errors.New("--wait and --min-hold cannot be negative")
	case r.minHold > 0 && kinds == 1 && !r.fair:
		return errors.New("--min-hold applies only to plain and fair locks")
	case r.limit > 0 && r.permits > r.limit:
		return errors.New("--permits is more than --limit")
	}
	return nil
}

func (r *request) acquire(ctx context.Context, s *session) (*rlock.Hold, error) {
	outer, nested, err := enclosingHolder(ctx, s, r.name)
	if err != nil {
		return nil, err
	}
	opts := []rlock.Option{rlock.Label(r.label)}
	if nested {
		ctx = rlock.WithOwner(ctx, outer.Owner)
	}
	if !r.noToken && !r.read && !r.wantsPermits() && (!nested || outer.Token != 0) {
		opts = append(opts, rlock.Fenced())
	}
	if r.bounded {
		opts = append(opts, rlock.Wait(r.wait))
	}
	if r.minHold > 0 {
		opts = append(opts, rlock.MinHold(r.minHold))
	}
	if isTerminal(os.Stderr) {
		defer time.AfterFunc(time.Second, func() { r.explainWait(ctx, s) }).Stop()
	}

	switch {
	case r.fair:
		return rfair.New(s.locks, r.name).Lock(ctx, opts...)
	case r.read:
		return rreadwrite.New(s.locks, r.name).Read().Lock(ctx, opts...)
	case r.write:
		return rreadwrite.New(s.locks, r.name).Write().Lock(ctx, opts...)
	case r.limit > 0:
		return semaphore.New(s.locks, r.name, r.limit).Acquire(ctx, cmp.Or(r.permits, 1), opts...)
	case r.permits > 0:
		return semaphore.Open(s.locks, r.name).Acquire(ctx, r.permits, opts...)
	}
	return rlock.New(s.locks, r.name).Lock(ctx, opts...)
}

func (r *request) explainWait(ctx context.Context, s *session) {
	if view, err := s.inspect(ctx, r.name); err == nil && len(view.Holders) > 0 {
		tell(fmt.Sprintf("waiting for %q, held by %s", r.name, view.Holders[0].who()))
	}
}
