//go:build linux || darwin

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
)

// Each test here is the core of a failure that a run once showed.

// MIGRATE restarts each key's remaining TTL when it arrives, so a lock's keys can end apart.
func TestReadWriteLockOutlivingItsSideKeysIsNotOtherData(t *testing.T) {
	t.Parallel()
	ctx, rdb := t.Context(), testbed.StartReal(t).Redis(t)
	client, err := rlock.NewClient(rdb)
	require.NoError(t, err)
	defer client.Close()
	lock := rreadwrite.New(client, "moved").Write()

	_, err = lock.Lock(rlock.NewOwner(ctx), rlock.Lease(time.Second))
	require.NoError(t, err)
	require.NoError(t, client.Close())
	require.NoError(t, rdb.PExpire(ctx, "moved", 3*time.Second).Err())

	rival, err := rlock.NewClient(rdb)
	require.NoError(t, err)
	defer rival.Close()
	hold, err := rreadwrite.New(rival, "moved").Write().Lock(ctx, rlock.Wait(patience))
	require.NoError(t, err)
	require.NoError(t, hold.Release())
}
