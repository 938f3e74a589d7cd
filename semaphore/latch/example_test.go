package latch_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore/latch"
)

// A coordinator waits for three workers, which could be in any process.
func Example() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	shards := latch.New(c, "import:42")
	if _, err := shards.TrySet(ctx, 3); err != nil {
		log.Fatal(err)
	}
	for range 3 {
		go func() {
			fmt.Println("imported a shard")
			if err := shards.CountDown(ctx); err != nil {
				log.Print(err)
			}
		}()
	}

	if err := shards.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("all done")
	// Output:
	// imported a shard
	// imported a shard
	// imported a shard
	// all done
}

// A worker that dies never counts down, so bound the wait.
func ExampleLatch_Wait() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	shards := latch.New(c, "import:42")
	if _, err := shards.TrySet(ctx, 2); err != nil {
		log.Fatal(err)
	}

	if err := shards.Wait(ctx, rlock.Wait(time.Second)); errors.Is(err, rlock.ErrBusy) {
		missing, err := shards.Count(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(missing, "shards are missing")
	}
	// Output: 2 shards are missing
}
