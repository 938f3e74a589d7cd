package contract_test

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var fencingPromises = []promise{
	{"UnfencedHoldHasNoToken", everyKind, func(w *world) {
		require.Zero(w, w.take(w.ctx, w.me.lock()).Token())
	}},

	{"TokensRiseInTheOrderOfEntry", fenceable | busy, func(w *world) {
		w.mayLeave(tokenKey)
		var last atomic.Int64
		var contenders sync.WaitGroup
		for _, p := range []*process{w.me, w.me, w.rival, w.rival} {
			l := p.lock(rlock.Fenced())
			contenders.Go(func() {
				for range 10 {
					assert.NoError(w, l.Do(w.ctx, func(ctx context.Context) error {
						token := rlock.HoldFrom(ctx).Token()
						assert.Greater(w, token, last.Swap(token))
						return nil
					}))
				}
			})
		}
		contenders.Wait()
	}},

	{"ReentryKeepsTheToken", fenceable, func(w *world) {
		ctx := rlock.NewOwner(w.ctx)
		token := w.takeFenced(ctx, w.me).Token()
		require.Equal(w, token, w.takeFenced(ctx, w.me).Token())
		require.Equal(w, token, w.takeFenced(ctx, w.rival).Token())
		require.Equal(w, token, w.take(ctx, w.me.lock()).Token())
	}},

	{"TokensRiseAfterDataLoss", fenceable, func(w *world) {
		before := w.takeFenced(w.ctx, w.me).Token()
		w.wipe()
		require.Greater(w, w.takeFenced(w.ctx, w.rival).Token(), before)
	}},

	{"TokensRiseAboveACounterThatIsAheadOfTheClock", fenceable, func(w *world) {
		const ahead = 1 << 52
		w.everywhere("SET", tokenKey+":{"+w.name+"}", ahead)
		require.EqualValues(w, ahead+1, w.takeFenced(w.ctx, w.me).Token())
	}},

	{"LastTokenOutlivesTheHold", fenceable | queryable, func(w *world) {
		expect.That(w.me.mutex().LastToken(w.ctx)).Is(w, 0)
		hold := w.takeFenced(w.ctx, w.me)
		w.release(hold)
		expect.That(w.rival.mutex().LastToken(w.ctx)).Is(w, hold.Token())
	}},

	{"LostFencedReplyKeepsItsToken", fenceable | queryable, func(w *world) {
		p := w.faultyProcess()
		lost := p.network.LoseReply("acquire ")
		hold := w.takeFenced(w.ctx, p)
		w.struck(lost)
		expect.That(p.mutex().LastToken(w.ctx)).Is(w, hold.Token())
	}},

	{"FencedInsideAnUnfencedHoldIsInvalid", fenceable, func(w *world) {
		outer := w.take(w.ctx, w.me.lock())
		expect.That(w.me.lock().Lock(w.ctx, rlock.Fenced())).Fails(w, rlock.ErrInvalid)
		w.hasDepth(w.ctx, w.me, 1)
		w.release(outer)
	}},
}

func (w *world) takeFenced(ctx context.Context, p *process) *rlock.Hold {
	w.Helper()
	w.mayLeave(tokenKey)
	hold := w.take(ctx, p.lock(), rlock.Fenced())
	require.Positive(w, hold.Token())
	return hold
}
