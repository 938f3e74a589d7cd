package main

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlocktest"
)

func Example() {
	main()
	// Output:
	// charging order 42 at depth 2
	// status 204
}

func TestBusyOrderIsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		rival, err := rlock.New(server.NewClient(), "order:42").Lock(t.Context())
		require.NoError(t, err)
		defer rival.Release()

		s := &shop{locks: c, charge: func(context.Context, string) error { return nil }}
		require.Equal(t, http.StatusConflict, post(t.Context(), s, "42"))
		require.Equal(t, http.StatusNoContent, post(t.Context(), s, "43"))
	})
}

func TestLostLockIsNoSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		s := &shop{locks: c, charge: func(context.Context, string) error {
			server.Lose("order:42")
			return nil
		}}
		require.Equal(t, http.StatusServiceUnavailable, post(t.Context(), s, "42"))
	})
}
