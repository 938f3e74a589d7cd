package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlocktest"
)

func Example() {
	main()
	// Output:
	// report:7 is already under way
	// building report:7
}

func TestWorkerReenters(t *testing.T) {
	c, _ := rlocktest.New(t, rlock.WithWatchdog(time.Minute))
	queue := make(chan *rlock.Hold, 1)
	go func() { assert.NoError(t, dispatch(context.Background(), c, "report:7", queue)) }()

	require.NoError(t, work(<-queue, func(ctx context.Context, report string) error {
		return rlock.New(c, report).Do(ctx, func(context.Context) error { return nil }, rlock.Wait(0))
	}))
}

func TestReportLostInTheQueueIsNotBuilt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		queue := make(chan *rlock.Hold, 1)
		require.NoError(t, dispatch(t.Context(), c, "report:7", queue))
		server.Lose("report:7")

		require.ErrorIs(t, work(<-queue, func(context.Context, string) error {
			t.Error("built without the lock")
			return nil
		}), rlock.ErrLost)
	})
}

func TestFullQueueGivesTheLockBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := rlocktest.New(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, dispatch(ctx, c, "report:8", make(chan *rlock.Hold)), context.DeadlineExceeded)
		require.Empty(t, c.Holds())
	})
}
