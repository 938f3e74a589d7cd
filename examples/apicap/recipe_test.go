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

func TestHostsShareTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, server := rlocktest.New(t)
		peak, err := burst(t.Context(), 12, a, server.NewClient())
		require.NoError(t, err)
		require.Equal(t, maxCalls, peak)
	})
}

func TestHungCallIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := rlocktest.New(t, rlock.WithWatchdog(30*time.Second))
		start := time.Now()
		err := callPartner(t.Context(), c, func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		require.ErrorIs(t, err, rlock.ErrLost)
		require.Equal(t, time.Minute, time.Since(start))
	})
}
