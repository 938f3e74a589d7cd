package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
)

func Example() {
	var nodes []*rlock.Client
	for range 5 {
		rdb, stop := embedded.Start() // in production, redis.NewClient for each independent server
		defer stop()
		node, err := rlock.NewClient(rdb)
		if err != nil {
			log.Fatal(err)
		}
		defer node.Close()
		nodes = append(nodes, node)
	}
	mu, err := redlock.New(nodes, "order:42", rlock.Fenced())
	if err != nil {
		log.Fatal(err)
	}

	err = mu.Do(context.Background(), func(ctx context.Context) error { // ctx ends if the majority is lost
		fmt.Println("has a token:", rlock.HoldFrom(ctx).Token() > 0)

		_, err := mu.TryLock(rlock.NewOwner(ctx))
		fmt.Println("busy for others:", errors.Is(err, rlock.ErrBusy))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// has a token: true
	// busy for others: true
}
