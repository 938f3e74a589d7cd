// Apicap shows a cap, shared by all hosts, on concurrent calls to an outside API.
package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/relock-go/relock/examples/internal/sandbox"
	"github.com/relock-go/relock/rlock"
)

func main() {
	sandbox.Run(func(ctx context.Context, a, b *rlock.Client) error {
		const calls = 12
		peak, err := burst(ctx, calls, a, b)
		fmt.Printf("%d calls from 2 hosts, at most %d at once\n", calls, peak)
		return err
	})
}

// burst starts all the calls together, and returns the most that the partner saw at once.
func burst(ctx context.Context, calls int, hosts ...*rlock.Client) (peak int, err error) {
	var mu sync.Mutex
	inside := 0
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		inside += change
		peak = max(peak, inside)
	}
	results := make(chan error)
	for i := range calls {
		go func() {
			results <- callPartner(ctx, hosts[i%len(hosts)], func(context.Context) error {
				count(1)
				defer count(-1)
				time.Sleep(100 * time.Millisecond)
				return nil
			})
		}()
	}
	for range calls {
		err = errors.Join(err, <-results)
	}
	return peak, err
}
