// Package demo shows each primitive at work, and checks what it shows.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rlock"
)

const sceneTimeout = 30 * time.Second

var scenes = []struct {
	title string
	play  func(*stage, context.Context) error
}{
	{"Contending workers", (*stage).contention},
	{"Re-entry", (*stage).reentry},
	{"The watchdog", (*stage).watchdog},
	{"A crashed holder", (*stage).crash},
	{"Fair lock", (*stage).fair},
	{"Read-write lock", (*stage).readWrite},
	{"Semaphore", (*stage).semaphore},
	{"Counter", (*stage).counter},
	{"Latch", (*stage).latch},
	{"Multi", (*stage).multi},
}

// stage is what the scenes share. Its two Clients share nothing but Redis, like two processes.
type stage struct {
	rdb         redis.UniversalClient
	prefix      string
	here, there *rlock.Client
}

// Run plays every scene on standard output, using only names that start with prefix.
func Run(ctx context.Context, rdb redis.UniversalClient, prefix string) (err error) {
	s := &stage{rdb: rdb, prefix: prefix}
	if s.here, err = s.newClient(); err != nil {
		return err
	}
	defer s.here.Close()
	if s.there, err = s.newClient(); err != nil {
		return err
	}
	defer s.there.Close()

	start := time.Now()
	for i, scene := range scenes {
		fmt.Printf("\n%d. %s\n", i+1, scene.title)
		ctx, cancel := context.WithTimeout(ctx, sceneTimeout)
		err := scene.play(s, ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("demo: %s: %w", scene.title, err)
		}
	}
	fmt.Printf("\nAll %d scenes passed their checks in %.1f s.\n", len(scenes), time.Since(start).Seconds())
	return nil
}

func (s *stage) newClient(opts ...rlock.ClientOption) (*rlock.Client, error) {
	return rlock.NewClient(s.rdb, append(opts, rlock.WithPrefix(s.prefix))...)
}

// client spreads workers over both Clients.
func (s *stage) client(worker int) *rlock.Client {
	return []*rlock.Client{s.here, s.there}[worker%2]
}

func say(format string, args ...any) {
	fmt.Printf("   "+format+"\n", args...)
}

// check prints a result, or returns it as an error if it is not the one promised.
func check(ok bool, format string, args ...any) error {
	if !ok {
		return fmt.Errorf("wrong result: "+format, args...)
	}
	say("ok: "+format, args...)
	return nil
}

// checkBusy checks that one attempt on a lock, by an owner that holds nothing, is refused.
func checkBusy(ctx context.Context, lock rlock.Locker, claim string) error {
	hold, err := lock.TryLock(rlock.NewOwner(ctx))
	switch {
	case err == nil:
		return cmp.Or(check(false, "%s", claim), hold.Release())
	case errors.Is(err, rlock.ErrBusy):
		return check(true, "%s", claim)
	}
	return err
}

// together runs n workers and returns the first error, which cancels the others.
func together(ctx context.Context, n int, work func(ctx context.Context, worker int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var workers sync.WaitGroup
	for i := range n {
		workers.Go(func() {
			if err := work(ctx, i); err != nil {
				cancel(err)
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func until(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
