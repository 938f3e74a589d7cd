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
	// A leads
	// A steps down
	// B leads
	// B steps down
}

func TestOneLeaderIsElectedAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, server := rlocktest.New(t)
		terms := make(chan *rlock.Hold, 10)
		for _, c := range []*rlock.Client{a, server.NewClient()} {
			go func() {
				assert.NoError(t, campaign(t.Context(), c, func(ctx context.Context) error {
					terms <- rlock.HoldFrom(ctx)
					<-ctx.Done()
					return nil
				}))
			}()
		}
		first := <-terms

		server.Disconnect()
		time.Sleep(10 * time.Second)
		require.ErrorIs(t, first.Err(), rlock.ErrLost)
		require.Empty(t, terms)

		server.Reconnect()
		second := <-terms
		time.Sleep(10 * time.Second)
		require.NoError(t, second.Err())
		require.Greater(t, second.Token(), first.Token())
		require.Empty(t, terms)
	})
}

func TestClosedClientEndsTheCampaign(t *testing.T) {
	c, _ := rlocktest.New(t)
	require.ErrorIs(t, campaign(t.Context(), c, func(context.Context) error { return c.Close() }), rlock.ErrClosed)
}
