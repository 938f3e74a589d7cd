package primitives_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

type permitModel struct {
	holdModel
	limit int
	on    semaphoreOn
}

func newPermitModel(t *rapid.T, tr trial) *permitModel {
	m := &permitModel{holdModel: holdModel{trial: tr, ordered: true}, limit: rapid.IntRange(3, 6).Draw(t, "limit")}
	m.draw = func(t *rapid.T, r *request) acquire {
		r.permits = rapid.IntRange(1, 4).Draw(t, "permits")
		return permits(m.on(r.client), r.permits)
	}
	m.judge = func(r *request, ahead []*request) error {
		if r.permits > m.limit {
			return rlock.ErrInvalid
		}
		return busyIf(len(ahead) > 0 || r.permits > m.available())
	}
	m.check = func(t *rapid.T) {
		sem := m.on(pick(t, m.clients))
		expect.That(sem.Limit(m.ctx)).Is(m.t, m.limit)
		expect.That(sem.Available(m.ctx)).Is(m.t, m.available())
	}
	return m
}

func (m *permitModel) available() int {
	free := m.limit
	for _, r := range m.held {
		free -= r.permits
	}
	return free
}

// changeLimit stays at or above every waiting request, since a waiter deep in the queue
// would learn that it no longer fits only when its turn came.
func (m *permitModel) changeLimit(t *rapid.T) {
	lowest := 0
	for _, r := range m.queue {
		lowest = max(lowest, r.permits)
	}
	sem, limit := m.on(pick(t, m.clients)), rapid.IntRange(lowest, 8).Draw(t, "limit")
	if rapid.Bool().Draw(t, "by a difference") {
		require.NoError(t, sem.AddLimit(m.ctx, limit-m.limit))
	} else {
		require.NoError(t, sem.SetLimit(m.ctx, limit))
	}
	m.limit = limit
}

func TestSemaphoreWithAGivenLimitMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m := newPermitModel(t, tr)
		m.on = func(c *rlock.Client) *semaphore.Semaphore { return semaphore.New(c, tr.name, m.limit) }
		return m.actions(t)
	})
}

func TestSemaphoreWithAStoredLimitMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m := newPermitModel(t, tr)
		m.on = func(c *rlock.Client) *semaphore.Semaphore { return semaphore.Open(c, tr.name) }
		expect.That(m.on(tr.c).TrySetLimit(tr.ctx, m.limit)).Is(m.t, true)

		actions := m.actions(t)
		actions["change the limit"] = m.changeLimit
		actions["set up again"] = func(*rapid.T) { expect.That(m.on(tr.c).TrySetLimit(tr.ctx, 9)).Is(m.t, false) }
		return actions
	})
}
