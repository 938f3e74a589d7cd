package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/relock-go/relock/rlock"
)

type shop struct {
	locks  *rlock.Client
	charge func(ctx context.Context, order string) error
}

func (s *shop) orderLock(order string) *rlock.Mutex {
	return rlock.New(s.locks, "order:"+order, rlock.Wait(2*time.Second))
}

// pay is safe to call with or without the order's lock.
func (s *shop) pay(ctx context.Context, order string) error {
	return s.orderLock(order).Do(ctx, func(ctx context.Context) error {
		return s.charge(ctx, order)
	})
}

func (s *shop) checkout(w http.ResponseWriter, r *http.Request) {
	order := r.FormValue("order")
	// The request is the owner, whichever goroutines serve it.
	err := s.orderLock(order).Do(rlock.NewOwner(r.Context()), func(ctx context.Context) error {
		return s.pay(ctx, order)
	}, rlock.Label("checkout"))

	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, rlock.ErrBusy):
		http.Error(w, "the order is being changed", http.StatusConflict)
	case errors.Is(err, rlock.ErrLost), errors.Is(err, rlock.ErrUnavailable):
		http.Error(w, "check the order before trying again", http.StatusServiceUnavailable)
	default:
		http.Error(w, "checkout failed", http.StatusInternalServerError)
	}
}
