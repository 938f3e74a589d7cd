// Worker shows a hold taken by one goroutine and finished by another.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/relock-go/relock/examples/internal/sandbox"
	"github.com/relock-go/relock/rlock"
)

func main() {
	sandbox.Run(func(ctx context.Context, c, _ *rlock.Client) error {
		queue := make(chan *rlock.Hold, 2)
		for range 2 {
			if err := dispatch(ctx, c, "report:7", queue); errors.Is(err, rlock.ErrBusy) {
				fmt.Println("report:7 is already under way")
			} else if err != nil {
				return err
			}
		}

		done := make(chan error)
		go func() {
			done <- work(<-queue, func(_ context.Context, report string) error {
				fmt.Println("building", report)
				return nil
			})
		}()
		return <-done
	})
}
