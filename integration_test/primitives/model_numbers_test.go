package primitives_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// numberModel is the in-memory model of a counter or a latch: a number that may be absent.
type numberModel struct {
	trial
	exists bool
	number int
	queue  []*waiter
}

func newNumberModel(t *rapid.T, tr trial) *numberModel {
	m := &numberModel{trial: tr}
	t.Cleanup(func() {
		for _, waiting := range m.queue {
			waiting.cancel()
			<-waiting.done
		}
	})
	return m
}

func (m *numberModel) add(delta int) { m.exists, m.number = m.exists || delta != 0, m.number+delta }

func (m *numberModel) trySet(n int, set expect.Result[bool]) {
	set.Is(m.t, !m.exists)
	if !m.exists {
		m.exists, m.number = true, n
	}
}

func (m *numberModel) remove(removed expect.Result[bool]) {
	removed.Is(m.t, m.exists)
	m.exists, m.number = false, 0
}

// settle lets waiters through while the way is open, each changing the number by delta.
func (m *numberModel) settle(t *rapid.T, open func() bool, delta int) {
	admit(m.t, &m.queue,
		func(waiting *waiter) *waiter { return waiting },
		func(*waiter) bool { return open() },
		func(waiting *waiter) {
			waiting.granted()
			m.add(delta)
		})
	m.awaitWaiters(len(m.queue))
	require.Equal(t, m.exists, expect.That(m.rdb.Exists(m.ctx, m.name).Result()).OK(m.t) == 1, "the key exists")
}

func TestCounterMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m, ctx := newNumberModel(t, tr), tr.ctx
		counter := func(t *rapid.T) *semaphore.Counter { return semaphore.NewCounter(pick(t, tr.clients), tr.name) }
		amount := rapid.IntRange(1, 4)
		const waitersPermits = 2

		return map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				m.settle(t, func() bool { return m.number >= waitersPermits }, -waitersPermits)
				expect.That(counter(t).Available(ctx)).Is(m.t, m.number)
			},
			"acquire": func(t *rapid.T) {
				m.queue = append(m.queue, startWaiter(ctx, m.t, counted(counter(t), waitersPermits)))
			},
			"try": func(t *rapid.T) {
				n := amount.Draw(t, "permits")
				err := counter(t).TryAcquire(ctx, n)
				require.ErrorIs(t, err, busyIf(n > m.number))
				if err == nil {
					m.add(-n)
				}
			},
			"release": func(t *rapid.T) {
				n := rapid.IntRange(0, 5).Draw(t, "permits")
				require.NoError(t, counter(t).Release(ctx, n))
				m.add(n)
			},
			"release if it exists": func(t *rapid.T) {
				n := amount.Draw(t, "permits")
				expect.That(counter(t).ReleaseIfExists(ctx, n)).Is(m.t, m.exists)
				if m.exists {
					m.add(n)
				}
			},
			"reduce": func(t *rapid.T) {
				n := amount.Draw(t, "permits")
				require.NoError(t, counter(t).Add(ctx, -n))
				m.add(-n)
			},
			"drain": func(t *rapid.T) {
				free := max(m.number, 0)
				expect.That(counter(t).Drain(ctx)).Is(m.t, free)
				m.add(-free)
			},
			"set": func(t *rapid.T) {
				n := rapid.IntRange(0, 6).Draw(t, "permits")
				m.trySet(n, expect.That(counter(t).TrySet(ctx, n)))
			},
			"delete": func(t *rapid.T) { m.remove(expect.That(counter(t).Delete(ctx))) },
		}
	})
}

func TestLatchMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m, ctx := newNumberModel(t, tr), tr.ctx
		gate := func(t *rapid.T) *latch.Latch { return latch.New(pick(t, tr.clients), tr.name) }

		return map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				m.settle(t, func() bool { return !m.exists }, 0)
				expect.That(gate(t).Count(ctx)).Is(m.t, m.number)
			},
			"wait": func(t *rapid.T) { m.queue = append(m.queue, startWaiter(ctx, m.t, opening(gate(t)))) },
			"look": func(t *rapid.T) { require.ErrorIs(t, gate(t).Wait(ctx, rlock.Wait(0)), busyIf(m.exists)) },
			"count down": func(t *rapid.T) {
				require.NoError(t, gate(t).CountDown(ctx))
				m.number = max(m.number-1, 0)
				m.exists = m.number > 0
			},
			"set": func(t *rapid.T) {
				n := rapid.IntRange(1, 3).Draw(t, "count")
				m.trySet(n, expect.That(gate(t).TrySet(ctx, n)))
			},
			"delete": func(t *rapid.T) { m.remove(expect.That(gate(t).Delete(ctx))) },
		}
	})
}
