// Fencing shows a store refusing the write of a holder that has lost its lock.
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
		var d document
		var takeover error
		err := edit(ctx, a, &d, func(string) string {
			// While A is stalled here, its lock goes and B edits.
			_, takeover = rlock.New(b, "document").ForceUnlock(ctx)
			if takeover == nil {
				takeover = edit(ctx, b, &d, func(string) string { return "B's text" })
			}
			return "A's text"
		})
		fmt.Println("A's write was refused:", errors.Is(err, errStale))
		fmt.Println("the document has", d.text)
		return takeover
	})
}
