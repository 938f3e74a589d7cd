// Quickstart charges an order under a lock, on the Redis at REDIS_URL.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/relock-go/relock/rlock"
)

func main() {
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		log.Fatalf("set REDIS_URL, such as redis://localhost:6379: %v", err)
	}
	c, err := rlock.NewClient(redis.NewClient(options))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	mu := rlock.New(c, "order:42", rlock.Wait(2*time.Second))
	err = mu.Do(context.Background(), func(ctx context.Context) error {
		// The lock is renewed until this returns, and ctx ends if it is lost.
		return mu.Do(ctx, func(context.Context) error { // the same goroutine re-enters
			_, err := fmt.Println("charging order 42")
			return err
		})
	})
	switch {
	case errors.Is(err, rlock.ErrBusy):
		fmt.Println("someone else has the order")
	case errors.Is(err, rlock.ErrLost):
		log.Fatalf("the charge may have overlapped another: %v", err)
	case err != nil:
		log.Fatal(err)
	}
}
