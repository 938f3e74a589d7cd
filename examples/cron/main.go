// Cron shows a scheduled job that runs on only one host for each tick.
package main

import (
	"context"
	"fmt"

	"github.com/relock-go/relock/examples/internal/sandbox"
	"github.com/relock-go/relock/rlock"
)

func main() {
	sandbox.Run(func(ctx context.Context, a, b *rlock.Client) error {
		// Host 2's clock is behind: its tick comes when the job has already finished.
		for i, c := range []*rlock.Client{a, b} {
			ran, err := runOnce(ctx, c, func(context.Context) error { return nil })
			if err != nil {
				return err
			}
			fmt.Printf("host %d ran the job: %t\n", i+1, ran)
		}
		return nil
	})
}
