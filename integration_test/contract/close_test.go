package contract_test

import (
	"context"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var closePromises = []promise{
	{"CloseFailsWaitersAndLaterCalls", everyKind, func(w *world) {
		blocker := w.block()
		first, second := w.me.enqueue(w.ctx, w.me.lock()), w.me.enqueue(w.ctx, w.me.lock())
		w.me.close()
		first.Fails(w, rlock.ErrClosed)
		second.Fails(w, rlock.ErrClosed)
		w.release(blocker)
		expect.That(w.me.lock().TryLock(w.ctx)).Fails(w, rlock.ErrClosed)
		w.isOpen()
	}},

	{"CloseTellsHoldersButFreesNothing", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		w.me.close()
		expect.Error(w, context.Cause(hold.Context()), rlock.ErrClosed)
		expect.Error(w, hold.Err(), rlock.ErrClosed)
		w.isShut()
		w.release(hold)
		w.isOpen()
	}},

	{"UnlockWorksAfterClose", reentrant, func(w *world) {
		w.take(w.ctx, w.me.lock())
		w.me.close()
		require.NoError(w, w.me.unlock(w.ctx))
		w.isOpen()
	}},

	{"CloseStopsRenewing", everyKind, func(w *world) {
		p := w.process(shortWatchdog)
		w.take(w.ctx, p.lock())
		p.close()
		w.opens()
	}},

	{"CloseInsideDoStillReleases", everyKind, func(w *world) {
		expect.Error(w, w.me.lock().Do(w.ctx, func(ctx context.Context) error {
			w.me.close()
			return context.Cause(ctx)
		}), rlock.ErrClosed)
		w.isOpen()
	}},

	{"CloseUndoesAGrantInFlight", oneMaster, func(w *world) {
		p := w.faultyProcess()
		grant := p.network.HoldReply("acquire ")
		waiter := expect.Start(w.ctx, p.lock().Lock, longLease)
		w.struck(grant)
		var closing sync.WaitGroup
		defer closing.Wait()
		closing.Go(p.close)
		waiter.Fails(w, rlock.ErrClosed)
		grant.Deliver()
		w.opens()
	}},

	{"CloseReturnsThoughRedisIsSilent", everyKind, func(w *world) {
		p := w.faultyProcess()
		w.block()
		waiter := p.enqueue(w.ctx, p.lock())
		p.network.BlackHole()
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			p.close()
		}()
		waiter.Fails(w, rlock.ErrClosed)
		expect.Receive(w, closed, "Close")
		p.network.Restore()
		w.wipe() // a place in a queue could not be given up
	}},

	{"CloseLeavesTheRedisClientOpen", everyKind, func(w *world) {
		w.release(w.take(w.ctx, w.me.lock()))
		w.me.close()
		w.me.close()
		require.NoError(w, w.me.connections[0].Ping(w.ctx).Err())
	}},
}
