package topology_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

func TestFrozenReplicaFailsEachLockAndNoCountBuildsUp(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	master := pair.Master.Redis(t)
	c := newClient(t, pair.Master.Redis(t))
	pair.Replica.Freeze()

	for range 5 {
		requireOutage(t, errorOf(rlock.New(c, "job").Lock(ctx, rlock.Wait(1500*time.Millisecond))))
	}
	require.Empty(t, c.Holds())
	require.Positive(t, calls(t, master, "hset"), "the master should have granted the lock")
	awaitNoKeys(t, "*", pair.Master)

	pair.Replica.Thaw()
	stranger := rlock.New(newClient(t, pair.Master.Redis(t)), "job")
	require.NoError(t, must(stranger.Lock(ctx, rlock.Wait(cleanUp)))(t).Release())
	must(rlock.New(c, "job").Lock(ctx, rlock.Wait(cleanUp)))(t)
	require.Equal(t, 1, must(rlock.New(c, "job").HoldCount(ctx))(t))
}

func TestUnconfirmedGrantIsUndone(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	c := newClient(t, pair.Master.Redis(t))
	counter := semaphore.NewCounter(c, "counter")
	require.True(t, must(counter.TrySet(ctx, 1))(t))
	outer := must(rlock.New(c, "outer").Lock(ctx))(t)
	pair.Replica.Freeze()

	attempts := []chan error{
		inBackground(func() error { return counter.TryAcquire(ctx, 1) }),
		inBackground(func() error { return errorOf(semaphore.New(c, "undone", 1).TryAcquire(ctx, 1)) }),
	}
	for i, lock := range []lockMaker{plainLock, fairLock, readLock, writeLock} {
		attempts = append(attempts, inBackground(func() error { return errorOf(lock(c, fmt.Sprint("undone", i)).TryLock(ctx)) }))
	}
	requireOutage(t, errorOf(rlock.New(c, "outer").TryLock(ctx)))
	for _, attempt := range attempts {
		requireOutage(t, <-attempt)
	}

	awaitNoKeys(t, "*undone*", pair.Master)
	master := pair.Master.Redis(t)
	await(t, cleanUp, "the permit and the re-entry to be undone", func() bool {
		return master.Get(ctx, "counter").Val() == "1" && master.HGet(ctx, "outer", outer.Owner()).Val() == "1"
	})
}

func TestUnconfirmedRenewalDoesNotMoveTheDeadline(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	renewals := &renewalLog{}
	c := newClient(t, pair.Master.Redis(t), rlock.WithWatchdog(2*shortWatchdog), rlock.WithObserver(renewals))
	watched := must(rlock.New(c, "watched").Lock(ctx))(t)
	fixed := must(rlock.New(c, "fixed").Lock(ctx, rlock.Lease(2*shortWatchdog)))(t)

	pair.Replica.Freeze()
	replicaFreesBoth := time.After(2 * shortWatchdog)
	requireOutage(t, fixed.Extend(ctx, time.Hour))
	require.Greater(t, pair.Master.Redis(t).PTTL(ctx, "fixed").Val(), time.Minute, "the master should have extended it")

	<-replicaFreesBoth
	require.ErrorIs(t, watched.Err(), rlock.ErrLost)
	require.ErrorIs(t, fixed.Err(), rlock.ErrLost)
	require.True(t, renewals.has(func(e rlock.Event) bool {
		return e.Name == "watched" && strings.Contains(fmt.Sprint(e.Err), "0 of 1 replicas")
	}))
}

func TestHoldOutlastsABriefReplicaStall(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	renewals := &renewalLog{}
	c := newClient(t, pair.Master.Redis(t), rlock.WithWatchdog(3*shortWatchdog), rlock.WithObserver(renewals))
	hold := must(rlock.New(c, "job").Lock(ctx))(t)

	pair.Replica.Freeze()
	await(t, patience, "a failed renewal", func() bool { return renewals.has(func(e rlock.Event) bool { return e.Err != nil }) })
	thawedAt := time.Now()
	pair.Replica.Thaw()

	await(t, patience, "a confirmed renewal", func() bool { return renewals.confirmedAfter("job", thawedAt) })
	require.NoError(t, hold.Release())
}

// crowdSize is many more calls than a Client has batches in flight.
const crowdSize = 200

// lockInOneBurst has a crowd take a lock each, all queued while their server cannot answer.
func lockInOneBurst(ctx context.Context, t *testing.T, c *rlock.Client, server *testbed.Server, names []string) {
	t.Helper()
	server.Freeze()
	crowd := startEach(names, func(name string) error { return errorOf(rlock.New(c, name).Lock(ctx)) })
	await(t, patience, "the crowd to queue", func() bool { return len(c.Waiters()) == len(names) })
	server.Thaw()
	requireAllSucceed(t, crowd)
}

func numbered(stem string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", stem, i)
	}
	return names
}

func TestOneWaitConfirmsAWholeBatch(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	proxy := testbed.NewProxy(t, pair.Master.Addr())
	c := newClient(t, testbed.Connect(t, &redis.Options{Addr: proxy.Addr()}))
	require.NoError(t, rlock.New(c, "first").Do(ctx, nothing))
	acquires, waits := proxy.Count("acquire "), proxy.Count("wait 1 ")

	names := numbered("job", crowdSize)
	lockInOneBurst(ctx, t, c, pair.Master, names)

	require.GreaterOrEqual(t, waits.Requests(), acquires.Requests(), "a batch went without a WAIT")
	require.Equal(t, waits.Requests(), waits.Occurrences(), "a batch had several")
	require.Less(t, waits.Requests(), crowdSize/4)
	require.EqualValues(t, crowdSize, must(pair.Replica.Redis(t).Exists(ctx, names...).Result())(t))
}

func TestNoWaitIsSentWhenNoReplicaIsWanted(t *testing.T) {
	ctx := begin(t)
	alone, pair := testbed.StartReal(t), testbed.StartReplicated(t)
	pair.Replica.Freeze()

	cycleAll(ctx, t, newClient(t, alone.Redis(t)), "")
	cycleAll(ctx, t, newClient(t, pair.Master.Redis(t), rlock.WithReplicas(0)), "")

	require.Zero(t, calls(t, alone.Redis(t), "wait"))
	require.Zero(t, calls(t, pair.Master.Redis(t), "wait"))
}

func TestPinnedReplicaCountIsRequired(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	pinned := func(n int) rlock.Locker {
		return rlock.New(newClient(t, pair.Master.Redis(t), rlock.WithReplicas(n)), fmt.Sprint("pinned", n))
	}
	require.NoError(t, pinned(1).Do(ctx, nothing))

	err := errorOf(pinned(2).TryLock(ctx))
	requireOutage(t, err)
	require.ErrorContains(t, err, "1 of 2 replicas")

	pair.Replica.Kill()
	requireOutage(t, errorOf(pinned(1).TryLock(ctx)))
	awaitNoKeys(t, "*", pair.Master)
}

func TestMasterIsDistrustedForAWhileAfterItsReplicaLeaves(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	lock := rlock.New(newClient(t, pair.Master.Redis(t)), "job")
	require.NoError(t, lock.Do(ctx, nothing))

	// This is how a failover looks from the old master, until the Sentinels announce it.
	require.NoError(t, pair.Replica.Redis(t).Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	requireOutage(t, errorOf(lock.Lock(ctx, rlock.Wait(2500*time.Millisecond))))

	require.NoError(t, lock.Do(ctx, nothing), "a master that simply has no replica any more must work")
}

func TestReplicaThatJoinsLaterIsWaitedFor(t *testing.T) {
	ctx := begin(t)
	pair := &testbed.Replicated{Master: testbed.StartReal(t, "--repl-diskless-sync", "no"), Replica: testbed.StartReal(t)}
	master := pair.Master.Redis(t)
	lock := rlock.New(newClient(t, pair.Master.Redis(t)), "job")
	require.NoError(t, lock.Do(ctx, nothing))

	require.NoError(t, pair.Settle())
	await(t, patience, "a WAIT", func() bool {
		require.NoError(t, lock.Do(ctx, nothing))
		return calls(t, master, "wait") > 0
	})
	pair.Replica.Freeze()
	requireOutage(t, errorOf(lock.TryLock(ctx)))
}

func TestReplicaGrantsNothing(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)

	err := errorOf(rlock.New(newClient(t, pair.Replica.Redis(t)), "job").TryLock(ctx))
	requireOutage(t, err)
	require.ErrorContains(t, err, "READONLY")
}
