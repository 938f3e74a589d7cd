package primitives_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
)

// readers queues several readers, spread over the Clients.
func (w *world) readers(count int, clients []*rlock.Client) []*waiter {
	waiters := make([]*waiter, count)
	for i := range waiters {
		waiters[i] = w.enqueue(readLock(clients[i%len(clients)]))
	}
	return waiters
}

func allGranted(waiters []*waiter) []*rlock.Hold {
	holds := make([]*rlock.Hold, len(waiters))
	for i, waiting := range waiters {
		holds[i] = waiting.granted()
	}
	return holds
}

func TestTenWaitingReadersAreInsideTogetherAfterTheWriter(t *testing.T) {
	t.Parallel()
	endings := map[string]func(w *world, write *rlock.Hold){
		"release": func(w *world, write *rlock.Hold) { w.release(write) },
		"force unlock": func(w *world, _ *rlock.Hold) {
			expect.That(rreadwrite.New(w.c, name).Write().ForceUnlock(w.ctx)).Is(w.t, true)
		},
		"expiry": func(*world, *rlock.Hold) {},
	}
	for ending, end := range endings {
		t.Run(ending, func(t *testing.T) {
			w := newWorld(t)
			clients, writeLease := w.clients(3), expect.Forever
			if ending == "expiry" {
				writeLease = 3 * lease
			}
			write := w.take(writeLock(w.c), rlock.Lease(writeLease))
			readers := w.readers(10, clients)

			end(w, write)
			reads := allGranted(readers)
			info := w.inspect()
			require.Equal(t, rlock.KindRead, info.Kind)
			require.Len(t, info.Holders, 10)

			w.release(reads...)
			w.awaitKeys()
		})
	}
}

func TestWriterGetsPastReadersThatNeverLeaveAGap(t *testing.T) {
	w := newWorld(t)
	rival := w.client()
	read := w.take(readLock(w.c))
	writer := w.start(writeLock(w.client()))

	// Each reader leaves only once the next is inside, until the next is refused.
	expect.Eventually(t, true, func() bool {
		next := w.try(readLock(rival))
		if next.Err == nil {
			w.release(read)
			read = next.Value
			return false
		}
		next.Fails(t, rlock.ErrBusy)
		return true
	}, "a new reader is held back")

	w.release(read)
	w.requireTurns(writer)
	w.awaitKeys()
}

func TestNestedReadPassesAWaitingWriter(t *testing.T) {
	w := newWorld(t)
	read, owner := rreadwrite.New(w.c, name).Read(), w.newOwner()
	outer := expect.That(read.Lock(owner)).OK(t)
	writer := w.enqueue(writeLock(w.client()))
	stranger := w.enqueue(readLock(w.c))

	nested := expect.That(read.Lock(owner, rlock.Wait(expect.Patience))).OK(t)
	expect.That(read.HoldCount(owner)).Is(t, 2)

	w.release(nested, outer)
	w.requireTurns(writer, stranger)
}

func TestReadUnderALiveReadHoldsContextPassesAWaitingWriter(t *testing.T) {
	w := newWorld(t)
	read := rreadwrite.New(w.c, name).Read()
	parent := expect.That(read.Lock(w.ctx)).OK(t)
	underParent := context.WithoutCancel(parent.Context())
	writer := w.enqueue(writeLock(w.client()))

	child := startWaiter(parent.Context(), t, read.Lock).granted()
	require.NotEqual(t, parent.Owner(), child.Owner())

	w.release(parent)
	startWaiter(underParent, t, read.TryLock).result().Fails(t, rlock.ErrBusy)
	w.release(child)
	w.requireTurns(writer)
}

func TestReadersGetPastAStreamOfWriters(t *testing.T) {
	w := newWorld(t)
	other := w.client()
	stop := w.stream(tick, writeLock(w.c), writeLock(w.c), writeLock(w.c), writeLock(other), writeLock(other))

	for _, c := range []*rlock.Client{w.c, other, w.client()} {
		w.requireTurns(w.start(readLock(c)))
	}
	stop()
	w.awaitKeys()
}

func TestReadersAndWritersTakeTurns(t *testing.T) {
	w := newWorld(t)
	clients := w.clients(2)
	write := w.take(writeLock(w.c))
	secondWriter, thirdWriter := w.enqueue(writeLock(w.c)), w.enqueue(writeLock(clients[0]))
	early := w.readers(4, clients)

	w.release(write)
	reads := allGranted(early)
	late := w.readers(4, clients)
	w.requireWaiting(append(late, secondWriter, thirdWriter)...)

	w.release(reads...)
	w.requireTurns(secondWriter)
	w.release(allGranted(late)...)
	w.requireTurns(thirdWriter)
	w.awaitKeys()
}

func TestWriterThatGivesUpAdmitsTheReadersItHeldBack(t *testing.T) {
	w := newWorld(t)
	read := w.take(readLock(w.c))
	writer := w.enqueue(writeLock(w.client()))
	readers := w.readers(4, w.clients(2))

	writer.giveUp()
	w.release(append(allGranted(readers), read)...)
	w.awaitKeys()
}

func TestDeadWritersClaimLapses(t *testing.T) {
	w := newWorld(t)
	read := w.take(readLock(w.c))
	doomed, kill := w.mortalClient()
	w.enqueue(writeLock(doomed))
	w.requireBusy(readLock(w.c))
	kill()

	w.requireTurns(w.start(readLock(w.c), rlock.Wait(3*waiterTimeout)))
	w.release(read)
	w.awaitKeys()
}

func TestDeadReadersTurnLapses(t *testing.T) {
	w := newWorld(t)
	write := w.take(writeLock(w.c))
	doomed, kill := w.mortalClient()
	w.readers(10, []*rlock.Client{doomed})
	kill()
	writer := w.enqueue(writeLock(w.client()), rlock.Wait(3*waiterTimeout))

	w.release(write)
	w.requireTurns(writer)
	w.awaitKeys()
}

func TestUpgradeIsADeadlockAtOnce(t *testing.T) {
	w := newWorld(t)
	owner := w.newOwner()
	read := expect.That(readLock(w.c)(owner)).OK(t)
	queuedWriter := w.enqueue(writeLock(w.c))

	for _, c := range []*rlock.Client{w.c, w.client()} {
		write := rreadwrite.New(c, name).Write()
		startWaiter(owner, t, write.Lock).result().Fails(t, rlock.ErrDeadlock)
		expect.That(write.TryLock(owner)).Fails(t, rlock.ErrDeadlock)
	}

	require.Equal(t, 1, w.inspect().Waiters)
	w.release(read)
	w.requireTurns(queuedWriter)
	w.awaitKeys()
}

func TestWriterReentersThroughAClientWhereItOnlyReads(t *testing.T) {
	w := newWorld(t)
	owner, other := w.newOwner(), w.client()
	write := expect.That(writeLock(w.c)(owner)).OK(t)
	read := expect.That(readLock(other)(owner)).OK(t)

	w.release(expect.That(writeLock(other)(owner)).OK(t), read, write)
	w.awaitKeys()
}

func TestChildWaitingToWriteUnderItsParentsReadHoldIsADeadlock(t *testing.T) {
	w := newWorld(t)
	parent := expect.That(readLock(w.c)(w.ctx)).OK(t)
	startWaiter(parent.Context(), t, writeLock(w.c)).result().Fails(t, rlock.ErrDeadlock)
	w.release(parent)
	w.awaitKeys()
}

func TestDowngradedReadHoldOutlivesThreeLeases(t *testing.T) {
	w := newWorld(t)
	rw, owner := rreadwrite.New(w.client(rlock.WithWatchdog(lease)), name), w.newOwner()
	write := expect.That(rw.Write().Lock(owner)).OK(t)
	read := expect.That(rw.Read().Lock(owner)).OK(t)
	waitingReader := w.enqueue(readLock(w.c))

	w.release(write)
	w.requireTurns(waitingReader)
	time.Sleep(3 * lease)

	require.NoError(t, read.Err())
	w.release(w.take(readLock(w.c)))
	w.requireBusy(writeLock(w.c))
	w.release(read)
	w.awaitKeys()
}

func TestWriterKeepsTheLockWhenItsReadHoldEnds(t *testing.T) {
	w := newWorld(t)
	rw, owner := rreadwrite.New(w.c, name), w.newOwner()
	write := expect.That(rw.Write().Lock(owner, rlock.Lease(expect.Forever))).OK(t)
	expect.That(rw.Read().IsLocked(w.ctx)).Is(t, false)

	expect.That(rw.Read().Lock(owner, rlock.Lease(lease))).OK(t)
	expect.That(rw.Read().IsLocked(w.ctx)).Is(t, true)
	w.release(expect.That(rw.Read().Lock(owner)).OK(t))
	expect.Eventually(t, false, func() bool { return expect.That(rw.Read().IsLocked(w.ctx)).OK(t) }, "the read side is locked")

	require.Greater(t, expect.That(rw.Write().TTL(w.ctx)).OK(t), expect.Forever/2)
	w.requireBusy(readLock(w.c))
	w.release(write)
	w.awaitKeys()
}

func TestExpiredWriteHoldLeavesItsOwnersReadHold(t *testing.T) {
	w := newWorld(t)
	rw, owner := rreadwrite.New(w.c, name), w.newOwner()
	write := expect.That(rw.Write().Lock(owner, rlock.Lease(lease))).OK(t)
	read := expect.That(rw.Read().Lock(owner)).OK(t)

	w.requireTurns(w.start(readLock(w.client())))
	require.ErrorIs(t, write.Release(), rlock.ErrLost)
	w.requireBusy(writeLock(w.c))
	w.release(read)
	w.awaitKeys()
}

func TestLiveReaderDoesNotKeepAKilledOneAlive(t *testing.T) {
	w := newWorld(t)
	doomed, kill := w.mortalClient(rlock.WithWatchdog(lease))
	w.take(readLock(doomed))
	live := w.take(readLock(w.client(rlock.WithWatchdog(lease))))
	kill()

	time.Sleep(3 * lease)
	w.requireBusy(writeLock(w.c))
	holders := w.inspect().Holders
	require.Len(t, holders, 1)
	require.Equal(t, live.Owner(), holders[0].Owner)

	w.release(live)
	w.release(w.take(writeLock(w.c)))
	w.awaitKeys()
}

func TestShortReadLeaseNeverCutsAnother(t *testing.T) {
	w := newWorld(t)
	before := w.take(readLock(w.c), rlock.Lease(lease))
	long := w.take(readLock(w.client()), rlock.Lease(expect.Forever))
	after := w.take(readLock(w.c), rlock.Lease(lease))
	w.release(w.take(readLock(w.client(rlock.WithWatchdog(lease)))))

	time.Sleep(lease + glance)
	require.ErrorIs(t, before.Err(), rlock.ErrLost)
	require.ErrorIs(t, after.Err(), rlock.ErrLost)
	w.requireBusy(writeLock(w.c))
	require.Greater(t, w.inspect().TTL, expect.Forever/2)
	w.release(long)
	w.awaitKeys()
}

func TestWriterWaitsForTheLongestLiveReadHoldOnly(t *testing.T) {
	w := newWorld(t)
	released := w.take(readLock(w.c), rlock.Lease(expect.Forever))
	w.take(readLock(w.c), rlock.Lease(lease))
	longest := w.take(readLock(w.c), rlock.Lease(2*lease))
	w.release(released)
	require.LessOrEqual(t, w.inspect().TTL, 2*lease)

	write := w.start(writeLock(w.client())).granted()
	require.ErrorIs(t, longest.Err(), rlock.ErrLost)
	w.release(write)
	w.awaitKeys()
}

func TestManyReadersOutliveTheWatchdogPeriod(t *testing.T) {
	w := newWorld(t)
	const watchdog = 2 * lease
	reads := w.holders(200, w.client(rlock.WithWatchdog(watchdog)), readLock)

	time.Sleep(2 * watchdog)
	require.Len(t, w.inspect().Holders, len(reads))
	w.release(reads...)
	w.awaitKeys()
}

func TestForceUnlockAffectsOnlyItsOwnSide(t *testing.T) {
	w := newWorld(t)
	rw := rreadwrite.New(w.c, name)

	for _, sides := range [][2]*rlock.Mutex{{rw.Read(), rw.Write()}, {rw.Write(), rw.Read()}} {
		held, other := sides[0], sides[1]
		hold := w.take(held.Lock)
		expect.That(other.ForceUnlock(w.ctx)).Is(t, false)
		expect.That(held.IsLocked(w.ctx)).Is(t, true)

		expect.That(held.ForceUnlock(w.ctx)).Is(t, true)
		require.ErrorIs(t, hold.Release(), rlock.ErrLost)
		w.awaitKeys()
	}
}

func TestUnlockAffectsOnlyItsOwnSide(t *testing.T) {
	w := newWorld(t)
	rw, owner := rreadwrite.New(w.c, name), w.newOwner()
	expect.That(rw.Write().Lock(owner)).OK(t)
	require.ErrorIs(t, rw.Read().Unlock(owner), rlock.ErrNotHeld)

	expect.That(rw.Read().Lock(owner)).OK(t)
	require.NoError(t, rw.Write().Unlock(owner))
	require.ErrorIs(t, rw.Write().Unlock(owner), rlock.ErrNotHeld)
	require.NoError(t, rw.Read().Unlock(owner))
	w.awaitKeys()
}
