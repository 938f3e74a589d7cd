package demo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/relock-go/relock/rlock"
)

// shortWatchdog stands in for the default 30 s, so that the demo need not wait for that.
const shortWatchdog = 1500 * time.Millisecond

func (s *stage) contention(ctx context.Context) error {
	const workers, deposits = 8, 20
	say("%d workers on two clients each read a balance, pause, and write it back plus 1, %d times.", workers, deposits)

	var balance atomic.Int64
	deposit := func(ctx context.Context) error {
		seen := balance.Load()
		defer balance.Store(seen + 1)
		return sleep(ctx, 200*time.Microsecond)
	}
	err := together(ctx, workers, func(ctx context.Context, worker int) error {
		account := rlock.New(s.client(worker), "account")
		for range deposits {
			if err := account.Do(ctx, deposit); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return check(balance.Load() == workers*deposits, "the balance is %d of %d", balance.Load(), workers*deposits)
}

func (s *stage) reentry(ctx context.Context) error {
	order := rlock.New(s.here, "order")
	say("One goroutine locks \"order\" twice. Redis has this hash (a ~ field is Relock's own):")
	err := order.Do(ctx, func(ctx context.Context) error {
		return order.Do(ctx, func(ctx context.Context) error {
			hash, err := s.rdb.HGetAll(ctx, s.prefix+"order").Result()
			if err != nil {
				return err
			}
			for _, field := range slices.Sorted(maps.Keys(hash)) {
				say("  %-40s %s", field, hash[field])
			}
			depth := hash[s.here.Owner(ctx)]
			if err := check(depth == "2", "its owner's count is %s", depth); err != nil {
				return err
			}
			return checkBusy(ctx, order, "another owner is refused")
		})
	})
	if err != nil {
		return err
	}
	keys, err := s.rdb.Exists(ctx, s.prefix+"order").Result()
	if err != nil {
		return err
	}
	return check(keys == 0, "two releases remove the key")
}

func (s *stage) watchdog(ctx context.Context) error {
	client, err := s.newClient(rlock.WithWatchdog(shortWatchdog))
	if err != nil {
		return err
	}
	defer client.Close()

	const steps, step = 5, 400 * time.Millisecond
	say("A job of %v holds a lock whose lease is %v.", steps*step, shortWatchdog)
	report := rlock.New(client, "report")
	return report.Do(ctx, func(ctx context.Context) error {
		for i := range time.Duration(steps) {
			if err := sleep(ctx, step); err != nil {
				return err
			}
			ttl, err := report.TTL(ctx)
			if err != nil {
				return err
			}
			say("  after %.1f s the lease has %.1f s left", ((i + 1) * step).Seconds(), ttl.Seconds())
		}
		return checkBusy(ctx, rlock.New(s.there, "report"), "the lease was renewed, and a rival is still refused")
	})
}

func (s *stage) crash(ctx context.Context) error {
	doomed, err := s.newClient(rlock.WithWatchdog(shortWatchdog))
	if err != nil {
		return err
	}
	say("A client takes a lock and is shut down without releasing it, which to Redis is a crash.")
	_, err = rlock.New(doomed, "leader").Lock(ctx)
	if err := errors.Join(err, doomed.Close()); err != nil {
		return err
	}

	crashed, leader := time.Now(), rlock.New(s.there, "leader")
	if err := checkBusy(ctx, leader, "the lock stays shut while its lease runs"); err != nil {
		return err
	}
	return leader.Do(ctx, func(context.Context) error {
		waited := time.Since(crashed)
		return check(waited < 10*shortWatchdog, "a waiter takes over %.1f s after the crash", waited.Seconds())
	})
}

func (s *stage) multi(ctx context.Context) error {
	const transfers = 10
	say("Two workers each lock the same two accounts %d times, naming them in opposite orders.", transfers)

	accounts := []string{"checking", "savings"}
	var inside crowd
	err := together(ctx, len(accounts), func(ctx context.Context, worker int) error {
		client := s.client(worker)
		both := rlock.Multi(rlock.New(client, accounts[worker]), rlock.New(client, accounts[1-worker]))
		for range transfers {
			if err := both.Do(ctx, inside.visit(1)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return check(inside.peak == 1, "no deadlock, and at most %d had the accounts at once", inside.peak)
}
