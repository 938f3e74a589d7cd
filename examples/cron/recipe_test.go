package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlocktest"
)

func Example() {
	main()
	// Output:
	// host 1 ran the job: true
	// host 2 ran the job: false
}

func quickJob(context.Context) error { return nil }

func TestEachTickRunsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		early, server := rlocktest.New(t)
		late := server.NewClient()
		runs := func(c *rlock.Client) bool {
			ran, err := runOnce(t.Context(), c, quickJob)
			require.NoError(t, err)
			return ran
		}
		for range 3 {
			require.True(t, runs(early))
			time.Sleep(20 * time.Second)
			require.False(t, runs(late))
			time.Sleep(40 * time.Second)
			early, late = late, early
		}
	})
}

func TestFailuresAreNotTakenForASkippedTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		_, err := runOnce(t.Context(), c, func(context.Context) error { return rlock.ErrBusy })
		require.ErrorIs(t, err, rlock.ErrBusy)

		server.Disconnect()
		_, err = runOnce(t.Context(), c, quickJob)
		require.ErrorIs(t, err, rlock.ErrUnavailable)
	})
}
