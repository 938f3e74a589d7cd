// Handler shows an HTTP handler whose helper takes the same lock again.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/relock-go/relock/examples/internal/sandbox"
	"github.com/relock-go/relock/rlock"
)

func main() {
	sandbox.Run(func(ctx context.Context, c, _ *rlock.Client) error {
		s := &shop{locks: c}
		s.charge = func(ctx context.Context, order string) error {
			depth, err := s.orderLock(order).HoldCount(ctx)
			fmt.Printf("charging order %s at depth %d\n", order, depth)
			return err
		}
		fmt.Println("status", post(ctx, s, "42"))
		return nil
	})
}

func post(ctx context.Context, s *shop, order string) (status int) {
	response := httptest.NewRecorder()
	s.checkout(response, httptest.NewRequestWithContext(ctx, http.MethodPost, "/checkout?order="+order, nil))
	return response.Code
}
