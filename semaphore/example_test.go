package semaphore_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

// Eight GPUs are shared by every process that uses the name.
func Example() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	gpus := semaphore.New(c, "gpus", 8)
	err := gpus.Do(ctx, 6, func(ctx context.Context) error { // ctx ends if the permits are lost
		_, err := gpus.TryAcquire(ctx, 3)
		fmt.Println("three more must wait:", errors.Is(err, rlock.ErrBusy))

		free, err := gpus.Available(ctx)
		fmt.Println("free:", free)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// three more must wait: true
	// free: 2
}

// A stored limit can be changed while the permits are in use.
func ExampleOpen() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	exports := semaphore.Open(c, "exports")
	if _, err := exports.TrySetLimit(ctx, 10); err != nil { // safe at every start-up
		log.Fatal(err)
	}
	hold, err := exports.Acquire(ctx, 7)
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	if err := exports.SetLimit(ctx, 5); err != nil {
		log.Fatal(err)
	}
	free, err := exports.Available(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("still held:", hold.Err() == nil)
	fmt.Println("free:", free)
	// Output:
	// still held: true
	// free: -2
}

// A counter's permits have no owner, so one process can hand them to another.
func ExampleCounter() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	credits := semaphore.NewCounter(c, "credits")
	go func() {
		if err := credits.Release(ctx, 5); err != nil {
			log.Fatal(err)
		}
	}()

	if err := credits.Acquire(ctx, 3); err != nil {
		log.Fatal(err)
	}
	left, err := credits.Drain(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("left over:", left)
	// Output: left over: 2
}
