package rlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
)

// connect is rlock.NewClient on an embedded Redis, so that the examples run anywhere.
func connect(opts ...rlock.ClientOption) (c *rlock.Client, disconnect func()) {
	rdb, stop := embedded.Start()
	c, err := rlock.NewClient(rdb, opts...)
	if err != nil {
		log.Fatal(err)
	}
	return c, func() {
		c.Close()
		stop()
	}
}

func ExampleMutex_Lock() {
	c, disconnect := connect()
	defer disconnect()

	// The context and Wait bound the waiting. The hold is renewed until it is released.
	hold, err := rlock.New(c, "order:42").Lock(context.Background(), rlock.Wait(2*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	fmt.Println("holding", hold.Name())
	// Output: holding order:42
}

func ExampleMutex_Do() {
	c, disconnect := connect()
	defer disconnect()

	mu := rlock.New(c, "order:42")
	err := mu.Do(context.Background(), func(ctx context.Context) error {
		return mu.Do(ctx, func(ctx context.Context) error { // the same goroutine re-enters
			depth, err := mu.HoldCount(ctx)
			fmt.Println("depth", depth)
			return err
		})
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: depth 2
}

func ExampleMutex_TryLock() {
	c, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	mu := rlock.New(c, "order:42")
	for _, clerk := range []string{"first", "second"} {
		hold, err := mu.TryLock(rlock.NewOwner(ctx))
		if errors.Is(err, rlock.ErrBusy) {
			fmt.Println(clerk, "finds it busy")
			continue
		} else if err != nil {
			log.Fatal(err) // such as ErrUnavailable: an outage never reads as busy
		}
		defer hold.Release()
		fmt.Println(clerk, "has it")
	}
	// Output:
	// first has it
	// second finds it busy
}

// Every goroutine and process that presents the same id is one owner.
func ExampleWithOwner() {
	c, disconnect := connect()
	defer disconnect()

	mu := rlock.New(c, "order:42")
	job := rlock.WithOwner(context.Background(), "job-7")
	if _, err := mu.Lock(job); err != nil {
		log.Fatal(err)
	}

	fmt.Println("a stranger is refused:", errors.Is(mu.Unlock(context.Background()), rlock.ErrNotHeld))

	unlocked := make(chan error)
	go func() { unlocked <- mu.Unlock(job) }()
	fmt.Println("another goroutine of the job unlocks:", <-unlocked == nil)
	// Output:
	// a stranger is refused: true
	// another goroutine of the job unlocks: true
}

// Send the token with each write, and have the store refuse one lower than it has seen.
func ExampleFenced() {
	c, disconnect := connect()
	defer disconnect()

	mu := rlock.New(c, "ledger", rlock.Fenced())
	var highest int64
	for range 2 {
		err := mu.Do(context.Background(), func(ctx context.Context) error {
			token := rlock.HoldFrom(ctx).Token()
			fmt.Println("higher than all before:", token > highest)
			highest = token
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// higher than all before: true
	// higher than all before: true
}

// A holder is told when its hold is lost, here because a fixed lease runs out.
func ExampleHold_Context() {
	c, disconnect := connect()
	defer disconnect()

	hold, err := rlock.New(c, "import").Lock(context.Background(), rlock.Lease(time.Second))
	if err != nil {
		log.Fatal(err)
	}

	<-hold.Context().Done()
	fmt.Println("lost:", errors.Is(context.Cause(hold.Context()), rlock.ErrLost))
	fmt.Println("Release says so too:", errors.Is(hold.Release(), rlock.ErrLost))
	// Output:
	// lost: true
	// Release says so too: true
}

func ExampleMulti() {
	c, disconnect := connect()
	defer disconnect()

	// A transfer the other way may list them in the other order, and cannot deadlock with this.
	both := rlock.Multi(rlock.New(c, "account:2"), rlock.New(c, "account:1"))
	err := both.Do(context.Background(), func(context.Context) error {
		fmt.Println(len(c.Holds()), "locks held")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(c.Holds()), "locks held")
	// Output:
	// 2 locks held
	// 0 locks held
}

func ExampleWithObserver() {
	c, disconnect := connect(rlock.WithObserver(rlock.ObserverFunc(func(_ context.Context, e rlock.Event) {
		fmt.Println(e.Type, e.Kind, e.Name)
	})))
	defer disconnect() // Close delivers the last events

	if err := rlock.New(c, "order:42").Do(context.Background(), func(context.Context) error { return nil }); err != nil {
		log.Fatal(err)
	}
	// Output:
	// grant lock order:42
	// release lock order:42
}

func ExampleClient_Inspect() {
	c, disconnect := connect()
	defer disconnect()
	ctx := rlock.WithOwner(context.Background(), "job-7")

	hold, err := rlock.New(c, "report").Lock(ctx, rlock.Label("monthly totals"))
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	info, err := c.Inspect(ctx, "report")
	if err != nil {
		log.Fatal(err)
	}
	for _, holder := range info.Holders {
		fmt.Printf("%s holds it for %s, at depth %d\n", holder.Owner, holder.Label, holder.Depth)
	}
	// Output: job-7 holds it for monthly totals, at depth 1
}
