package demo

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

func (s *stage) fair(ctx context.Context) error {
	const waiters = 5
	say("%d waiters on two clients queue one after another behind a holder.", waiters)
	first, err := rfair.New(s.here, "queue").Lock(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = first.Release() }() // for an early return; a second release does nothing

	entered := make(chan int, waiters)
	err = together(ctx, waiters+1, func(ctx context.Context, ahead int) error {
		queue := rfair.New(s.client(ahead), "queue")
		err := until(ctx, func() bool {
			info, err := queue.Inspect(ctx)
			return err == nil && info.Waiters == ahead
		})
		switch {
		case err != nil:
			return err
		case ahead == waiters:
			return first.Release()
		}
		return queue.Do(ctx, func(context.Context) error {
			entered <- ahead + 1
			return nil
		})
	})
	if err != nil {
		return err
	}
	var order []int
	for range waiters {
		order = append(order, <-entered)
	}
	return check(slices.IsSorted(order), "they enter in the order %v", order)
}

func (s *stage) readWrite(ctx context.Context) error {
	const readers = 4
	say("%d readers share a lock, and then a writer takes it.", readers)
	var reading crowd
	err := together(ctx, readers, func(ctx context.Context, reader int) error {
		return rreadwrite.New(s.client(reader), "catalog").Read().Do(ctx, reading.visit(readers))
	})
	if err != nil {
		return err
	}
	if err := check(reading.peak == readers, "%d readers were inside together", reading.peak); err != nil {
		return err
	}

	catalog := rreadwrite.New(s.here, "catalog")
	err = catalog.Read().Do(ctx, func(ctx context.Context) error {
		return checkBusy(ctx, catalog.Write(), "a reader keeps writers out")
	})
	if err != nil {
		return err
	}
	return catalog.Write().Do(ctx, func(ctx context.Context) error {
		return checkBusy(ctx, catalog.Read(), "a writer keeps readers out")
	})
}

func (s *stage) semaphore(ctx context.Context) error {
	const callers, limit = 9, 3
	say("%d callers share %d leased permits.", callers, limit)
	var calling crowd
	err := together(ctx, callers, func(ctx context.Context, caller int) error {
		return semaphore.New(s.client(caller), "api", limit).Do(ctx, 1, calling.visit(limit))
	})
	if err != nil {
		return err
	}
	return check(calling.peak == limit, "all were served, at most %d at once", calling.peak)
}

func (s *stage) counter(ctx context.Context) error {
	const items = 3
	say("A consumer waits for %d permits that a producer adds one at a time.", items)
	stock := semaphore.NewCounter(s.here, "stock")
	defer forget(ctx, stock.Delete)

	var produced atomic.Int64
	return together(ctx, items+1, func(ctx context.Context, worker int) error {
		if worker < items {
			return after(ctx, worker, &produced, func() error { return semaphore.NewCounter(s.there, "stock").Release(ctx, 1) })
		}
		if err := stock.Acquire(ctx, items); err != nil {
			return err
		}
		left, err := stock.Available(ctx)
		if err != nil {
			return err
		}
		return check(produced.Load() == items && left == 0, "it wakes after %d were added, and leaves %d", produced.Load(), left)
	})
}

func (s *stage) latch(ctx context.Context) error {
	const parts = 3
	say("A coordinator waits for %d workers to count a latch down.", parts)
	ready := latch.New(s.here, "ready")
	defer forget(ctx, ready.Delete)
	if _, err := ready.TrySet(ctx, parts); err != nil {
		return err
	}

	var finished atomic.Int64
	return together(ctx, parts+1, func(ctx context.Context, worker int) error {
		if worker < parts {
			return after(ctx, worker, &finished, func() error { return latch.New(s.there, "ready").CountDown(ctx) })
		}
		if err := ready.Wait(ctx); err != nil {
			return err
		}
		return check(finished.Load() == parts, "it wakes when %d have finished", finished.Load())
	})
}

// after has a worker finish later than those before it, count itself done, and announce that.
func after(ctx context.Context, worker int, done *atomic.Int64, announce func() error) error {
	if err := sleep(ctx, time.Duration(worker+1)*30*time.Millisecond); err != nil {
		return err
	}
	done.Add(1)
	return announce()
}

// forget deletes a value that has no TTL, even if the demo was interrupted.
func forget(ctx context.Context, remove func(context.Context) (bool, error)) {
	if _, err := remove(context.WithoutCancel(ctx)); err != nil {
		say("left behind: %v", err)
	}
}
