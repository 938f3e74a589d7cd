package rreadwrite_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
)

// Readers share the lock, and keep a writer out.
func Example() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	catalog := rreadwrite.New(c, "catalog")
	for _, reader := range []string{"search", "export"} {
		hold, err := catalog.Read().Lock(rlock.WithOwner(ctx, reader))
		if err != nil {
			log.Fatal(err)
		}
		defer hold.Release()
		fmt.Println(reader, "is reading")
	}

	_, err := catalog.Write().TryLock(ctx)
	fmt.Println("a writer must wait:", errors.Is(err, rlock.ErrBusy))
	// Output:
	// search is reading
	// export is reading
	// a writer must wait: true
}

// A writer downgrades by taking the read side before it lets go, so no other writer gets between.
func Example_downgrade() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	catalog := rreadwrite.New(c, "catalog")
	var read *rlock.Hold
	err := catalog.Write().Do(ctx, func(ctx context.Context) (err error) {
		fmt.Println("rebuilding")
		read, err = catalog.Read().Lock(ctx)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	defer read.Release()

	info, err := catalog.Read().Inspect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("now held to", info.Kind)
	// Output:
	// rebuilding
	// now held to read
}

// There is no upgrade: two readers that both waited to write would wait for each other.
func ExampleRWMutex_Write() {
	rdb, stop := embedded.Start() // stands in for redis.NewClient
	defer stop()
	c, _ := rlock.NewClient(rdb)
	defer c.Close()
	ctx := context.Background()

	catalog := rreadwrite.New(c, "catalog")
	err := catalog.Read().Do(ctx, func(ctx context.Context) error {
		_, err := catalog.Write().Lock(ctx)
		return err
	})
	fmt.Println(errors.Is(err, rlock.ErrDeadlock))
	// Output: true
}
