package rfair_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
)

// Waiters enter in the order in which they reached Redis.
func Example() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	printer := rfair.New(c, "printer")
	hold, err := printer.Lock(ctx)
	if err != nil {
		log.Fatal(err)
	}

	var wg sync.WaitGroup
	for place, document := range []string{"invoice", "contract", "poster"} {
		wg.Go(func() {
			err := printer.Do(ctx, func(context.Context) error {
				fmt.Println("printing the", document)
				return nil
			})
			if err != nil {
				log.Fatal(err)
			}
		})
		// Let this one queue up before the next arrives.
		for info := (rlock.Info{}); info.Waiters <= place; time.Sleep(time.Millisecond) {
			if info, err = printer.Inspect(ctx); err != nil {
				log.Fatal(err)
			}
		}
	}

	if err := hold.Release(); err != nil {
		log.Fatal(err)
	}
	wg.Wait()
	// Output:
	// printing the invoice
	// printing the contract
	// printing the poster
}

func ExampleMutex_TryLock() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	printer := rfair.New(c, "printer")
	hold, err := printer.Lock(rlock.WithOwner(ctx, "accounts"))
	if err != nil {
		log.Fatal(err)
	}
	defer hold.Release()

	// A single attempt takes no place in the queue.
	if _, err := printer.TryLock(ctx); errors.Is(err, rlock.ErrBusy) {
		fmt.Println(err)
	}
	// Output: rlock: lock "printer": busy: held by "accounts"
}
