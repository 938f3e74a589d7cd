package primitives_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

func TestBadAmountsAndOptionsAreInvalid(t *testing.T) {
	w := newWorld(t)
	ctx := w.ctx
	given, stored := semaphore.New(w.c, name, 3), semaphore.Open(w.c, "stored")
	counter, gate, rw := semaphore.NewCounter(w.c, name), latch.New(w.c, name), rreadwrite.New(w.c, name)
	require.NoError(t, stored.SetLimit(ctx, 3))

	for what, err := range map[string]error{
		"no permits":                      expect.That(given.Acquire(ctx, 0)).Err,
		"negative permits":                expect.That(given.TryAcquire(ctx, -1)).Err,
		"more than the given limit":       expect.That(given.Acquire(ctx, 4)).Err,
		"more than the stored limit":      expect.That(stored.Acquire(ctx, 4)).Err,
		"given limit of 0":                expect.That(semaphore.New(w.c, name, 0).Acquire(ctx, 1)).Err,
		"negative given limit":            expect.That(semaphore.New(w.c, name, -1).Available(ctx)).Err,
		"given limit beyond 32 bits":      expect.That(semaphore.New(w.c, name, math.MaxInt).Acquire(ctx, 1)).Err,
		"SetLimit on a given limit":       given.SetLimit(ctx, 5),
		"TrySetLimit on a given limit":    expect.That(given.TrySetLimit(ctx, 5)).Err,
		"AddLimit on a given limit":       given.AddLimit(ctx, 1),
		"Delete on a given limit":         expect.That(given.Delete(ctx)).Err,
		"negative stored limit":           stored.SetLimit(ctx, -1),
		"stored limit pushed below 0":     stored.AddLimit(ctx, -4),
		"stored limit beyond 32 bits":     stored.AddLimit(ctx, math.MaxInt32),
		"no function":                     given.Do(ctx, 1, nil),
		"Fenced permits":                  expect.That(given.Acquire(ctx, 1, rlock.Fenced())).Err,
		"MinHold on permits":              expect.That(given.Acquire(ctx, 1, rlock.MinHold(lease))).Err,
		"Fenced read":                     expect.That(rw.Read().Lock(ctx, rlock.Fenced())).Err,
		"MinHold on a read":               expect.That(rw.Read().Lock(ctx, rlock.MinHold(lease))).Err,
		"MinHold on a write":              expect.That(rw.Write().Lock(ctx, rlock.MinHold(lease))).Err,
		"owner named as the mode field":   expect.That(rw.Read().Lock(rlock.WithOwner(ctx, "mode"))).Err,
		"owner named as a writer's field": expect.That(rw.Read().Lock(rlock.WithOwner(ctx, "ann:write"))).Err,
		"owner named as a ticket":         expect.That(rfair.New(w.c, name).Lock(rlock.WithOwner(ctx, "~ann"))).Err,
		"negative counter acquire":        counter.TryAcquire(ctx, -1),
		"counter acquire beyond 32 bits":  counter.TryAcquire(ctx, math.MaxInt),
		"negative counter release":        counter.Release(ctx, -1),
		"negative ReleaseIfExists":        expect.That(counter.ReleaseIfExists(ctx, -1)).Err,
		"counter debt beyond 32 bits":     counter.Add(ctx, math.MinInt),
		"counter with no TTL":             expect.That(counter.TrySetFor(ctx, 1, 0)).Err,
		"negative counter TTL":            expect.That(counter.Expire(ctx, -lease)).Err,
		"Lease on a counter":              counter.TryAcquire(ctx, 1, rlock.Lease(lease)),
		"latch of 0":                      expect.That(gate.TrySet(ctx, 0)).Err,
		"negative latch":                  expect.That(gate.TrySet(ctx, -1)).Err,
		"latch beyond 32 bits":            expect.That(gate.TrySet(ctx, math.MaxInt)).Err,
		"Lease on a latch":                gate.Wait(ctx, rlock.Lease(lease)),
	} {
		assert.ErrorIs(t, err, rlock.ErrInvalid, what)
	}
	w.awaitKeys("stored")
	expect.That(stored.Available(ctx)).Is(t, 3)
}

// useAll goes once through each primitive on a name.
func useAll(ctx context.Context, c *rlock.Client, name string) map[string]error {
	nothing := func(context.Context) error { return nil }
	stored, counter, gate := semaphore.Open(c, name), semaphore.NewCounter(c, name), latch.New(c, name)
	return map[string]error{
		"fair":            rfair.New(c, name).Do(ctx, nothing),
		"read":            rreadwrite.New(c, name).Read().Do(ctx, nothing),
		"write":           rreadwrite.New(c, name).Write().Do(ctx, nothing),
		"given limit":     semaphore.New(c, name, 1).Do(ctx, 1, nothing),
		"set limit":       stored.SetLimit(ctx, 1),
		"stored limit":    stored.Do(ctx, 1, nothing),
		"delete limit":    expect.That(stored.Delete(ctx)).Err,
		"counter release": counter.Release(ctx, 1),
		"counter acquire": counter.Acquire(ctx, 1),
		"counter delete":  expect.That(counter.Delete(ctx)).Err,
		"latch set":       expect.That(gate.TrySet(ctx, 1)).Err,
		"latch count":     gate.CountDown(ctx),
		"latch wait":      gate.Wait(ctx),
	}
}

func TestEveryPrimitiveChecksItsNameAndClient(t *testing.T) {
	w := newWorld(t)
	for what, test := range map[string]struct {
		outcomes map[string]error
		want     error
	}{
		"odd bytes":       {useAll(w.ctx, w.c, "a b\x00\xff\r\n%d*"), nil},
		"unmatched brace": {useAll(w.ctx, w.c, "a{b"), nil},
		"longest name":    {useAll(w.ctx, w.c, strings.Repeat("n", 4096)), nil},
		"name too long":   {useAll(w.ctx, w.c, strings.Repeat("n", 4097)), rlock.ErrInvalid},
		"empty name":      {useAll(w.ctx, w.c, ""), rlock.ErrInvalid},
		"no Client":       {useAll(w.ctx, nil, name), rlock.ErrInvalid},
	} {
		for call, err := range test.outcomes {
			assert.ErrorIs(t, err, test.want, "%s: %s", what, call)
		}
	}
	w.awaitKeys()
}

func TestOnlyGivingBackWorksAfterCancellationOrClose(t *testing.T) {
	w := newWorld(t)
	closed := w.client()
	require.NoError(t, closed.Close())
	cancelled, cancel := context.WithCancel(w.ctx)
	cancel()

	for want, outcomes := range map[error]map[string]error{
		context.Canceled: useAll(cancelled, w.c, name),
		rlock.ErrClosed:  useAll(w.ctx, closed, name),
	} {
		for call, err := range outcomes {
			if call == "counter release" || call == "latch count" {
				assert.NoError(t, err, call)
			} else {
				assert.ErrorIs(t, err, want, call)
			}
		}
	}
}

func TestOwnersAndLabelsSurviveTheRecordsTheyAreStoredIn(t *testing.T) {
	w := newWorld(t)
	const owner, label = "12 ann #2 é", "3 4 \n nightly report"
	for _, enter := range []entrance{fairLock, readLock, writeLock, onlyPermit} {
		hold := expect.That(enter(w.c)(rlock.WithOwner(w.ctx, owner), rlock.Label(label))).OK(t)
		holders := w.inspect().Holders
		require.Len(t, holders, 1)
		require.Equal(t, [2]string{owner, label}, [2]string{holders[0].Owner, holders[0].Label})
		w.release(hold)
	}
	w.awaitKeys()
}
