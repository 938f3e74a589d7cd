//go:build linux || darwin

package faults

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// Each test here pins one interleaving that a run meets too seldom to guard.

// MIGRATE restarts each key's remaining TTL when it arrives, so a lock's keys can end apart.
func TestReadWriteLockOutlivingItsSideKeysIsNotOtherData(t *testing.T) {
	t.Parallel()
	ctx, rdb := t.Context(), testbed.StartReal(t).Redis(t)
	client := newClient(t, rdb)
	_, err := rreadwrite.New(client, "moved").Write().Lock(ctx, rlock.Lease(time.Second))
	require.NoError(t, err)
	require.NoError(t, client.Close())
	require.NoError(t, rdb.PExpire(ctx, "moved", 3*time.Second).Err())

	hold, err := rreadwrite.New(newClient(t, rdb), "moved").Write().Lock(ctx, rlock.Wait(patience))
	require.NoError(t, err)
	require.NoError(t, hold.Release())
}

// When a DNS name moves to the promoted replica, one pool holds connections to both masters.
func TestDeposedMasterStaysDistrustedBesideItsSuccessor(t *testing.T) {
	t.Parallel()
	ctx, pair := t.Context(), testbed.StartReplicated(t)
	old, successor := testbed.NewProxy(t, pair.Master.Addr()), pair.Replica.Redis(t)
	var moved atomic.Bool
	client := newClient(t, testbed.Connect(t, &redis.Options{
		Addr: old.Addr(),
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if moved.Load() {
				addr = pair.Replica.Addr()
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}))
	require.NoError(t, rlock.New(client, "before").Do(ctx, func(context.Context) error { return nil }))
	time.Sleep(rest) // the count of replicas falls due

	require.NoError(t, successor.Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	moved.Store(true)
	reply := old.HoldReply("acquire ")
	var calls sync.WaitGroup
	calls.Go(func() {
		if _, err := rlock.New(client, "contested").TryLock(ctx); err != nil {
			assert.ErrorIs(t, err, rlock.ErrUnavailable)
		} else {
			assert.EqualValues(t, 1, successor.Exists(ctx, "contested").Val(), "granted by the deposed master alone")
		}
	})
	<-reply.Caught()
	// The old connection is busy, so this call opens one to the successor.
	_, err := rlock.New(client, "other").Lock(ctx)
	assert.NoError(t, err)
	reply.Deliver()
	calls.Wait()
}

// A reader's marker is not among a script's declared keys, so the script can start without it.
func TestReleaseWhileAReadersMarkerHasMovedLeavesAUsableLock(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), testbed.StartCluster(t, 2, 0)
	rdb := cluster.Redis(t)
	lock := rreadwrite.New(newClient(t, rdb), "split")
	hold, err := lock.Read().Lock(ctx)
	require.NoError(t, err)
	// Every declared key exists, as it does while both sides have waiters.
	for _, role := range []string{"readers", "writers", "clients"} {
		require.NoError(t, rdb.ZAdd(ctx, "relock:"+role+":{split}", redis.Z{Member: "~gone.1"}).Err())
	}
	require.NoError(t, rdb.Set(ctx, "relock:turn:{split}", 0, 0).Err())

	from, err := cluster.MasterOf("split")
	require.NoError(t, err)
	move, err := cluster.BeginMove(testbed.Slot("split"), cluster.Nodes.Without(from)[0])
	require.NoError(t, err)
	require.NoError(t, move.MoveKeys("{split}:"+hold.Owner()+":rwlock_timeout:1"))
	if err := hold.Release(); err != nil {
		require.ErrorIs(t, err, rlock.ErrUnavailable) // it goes on in the background
	}
	require.NoError(t, move.Finish())

	_, err = lock.Write().Lock(rlock.NewOwner(ctx), rlock.Wait(patience))
	require.NoError(t, err)
}

// While a slot moves, a script cannot write to a key that it has just emptied.
func TestLastPermitAndMinHoldOutlastAMoveOfTheirSlot(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), testbed.StartCluster(t, 2, 0)
	rdb := cluster.Redis(t)
	c, rival := newClient(t, rdb), newClient(t, rdb)
	permit, err := semaphore.New(c, "{moving}permit", 1).Acquire(ctx, 1)
	require.NoError(t, err)
	cron, err := rlock.New(c, "{moving}cron").Lock(ctx, rlock.MinHold(time.Hour))
	require.NoError(t, err)
	// Every declared key exists, as it does while there are waiters.
	for _, role := range []string{"places", "clients"} {
		require.NoError(t, rdb.ZAdd(ctx, "relock:"+role+"={moving}permit", redis.Z{Member: "~gone.1"}).Err())
	}

	from, err := cluster.MasterOf("moving")
	require.NoError(t, err)
	move, err := cluster.BeginMove(testbed.Slot("moving"), cluster.Nodes.Without(from)[0])
	require.NoError(t, err)
	require.NoError(t, permit.Extend(ctx, time.Minute))
	require.NoError(t, cron.Release())
	require.NoError(t, move.Finish())

	_, err = semaphore.New(rival, "{moving}permit", 1).TryAcquire(ctx, 1)
	require.ErrorIs(t, err, rlock.ErrBusy)
	_, err = rlock.New(rival, "{moving}cron").TryLock(ctx)
	require.ErrorIs(t, err, rlock.ErrBusy)
}

// A demoted master refuses WAIT. That must not pass for a server that lacks the command.
func TestMasterThatWasBrieflyDemotedStillNeedsItsReplica(t *testing.T) {
	t.Parallel()
	ctx, pair := t.Context(), testbed.StartReplicated(t)
	rdb := pair.Master.Redis(t)
	c := newClient(t, rdb)
	require.NoError(t, rlock.New(c, "before").Do(ctx, func(context.Context) error { return nil }))

	absent := testbed.StartReal(t)
	absent.Freeze()
	defer absent.Thaw()
	host, port, err := net.SplitHostPort(absent.Addr())
	require.NoError(t, err)
	require.NoError(t, rdb.Do(ctx, "REPLICAOF", host, port).Err())
	_, err = rlock.New(c, "meanwhile").TryLock(ctx)
	require.ErrorIs(t, err, rlock.ErrUnavailable)
	require.NoError(t, rdb.Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	require.Eventually(t, func() bool {
		acks, _ := rdb.Do(ctx, "WAIT", 1, 100).Int()
		return acks == 1
	}, patience, 50*time.Millisecond)

	pair.Replica.Freeze()
	defer pair.Replica.Thaw()
	_, err = rlock.New(c, "after").TryLock(ctx)
	require.ErrorIs(t, err, rlock.ErrUnavailable)
}
