// Leader shows one host leading, and another taking over when it shuts down.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/relock-go/relock/examples/internal/sandbox"
	"github.com/relock-go/relock/rlock"
)

func main() {
	sandbox.Run(func(ctx context.Context, a, b *rlock.Client) error {
		elected, results := make(chan struct{}), make(chan error)
		start := func(host string, c *rlock.Client) (shutDown context.CancelFunc) {
			ctx, shutDown := context.WithCancel(ctx)
			go func() {
				results <- campaign(ctx, c, func(ctx context.Context) error {
					fmt.Println(host, "leads")
					elected <- struct{}{}
					<-ctx.Done()
					fmt.Println(host, "steps down")
					return nil
				})
			}()
			return shutDown
		}

		shutDownA := start("A", a)
		<-elected
		shutDownB := start("B", b)
		shutDownA()
		<-elected
		shutDownB()
		return errors.Join(<-results, <-results)
	})
}
