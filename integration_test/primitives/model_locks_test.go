package primitives_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
)

// lockModel adds what locks have beyond permits: re-entry, Unlock, and queries by owner.
type lockModel struct {
	holdModel
	// sides lists the values that a request's reads can have.
	sides []bool
	side  func(c *rlock.Client, reads bool) *rlock.Mutex
}

func (m *lockModel) actions(t *rapid.T) map[string]func(*rapid.T) {
	m.draw = func(t *rapid.T, r *request) acquire {
		r.reads = pick(t, m.sides)
		return m.side(r.client, r.reads).Lock
	}
	m.check = m.checkQueries
	actions := m.holdModel.actions(t)
	actions["unlock"] = m.unlock
	return actions
}

// unlock ends the owner's newest hold of the calling Client, or else takes the other Client's from it.
func (m *lockModel) unlock(t *rapid.T) {
	owner, c, reads := m.idleOwner(t), pick(t, m.clients), pick(t, m.sides)
	err := m.side(c, reads).Unlock(m.as(owner))
	holds := m.holdsOf(owner, reads)
	if len(holds) == 0 {
		require.ErrorIs(t, err, rlock.ErrNotHeld)
		return
	}

	require.NoError(t, err)
	slices.Reverse(holds)
	if own := slices.IndexFunc(holds, func(r *request) bool { return r.client == c }); own >= 0 {
		m.end(t, holds[own], rlock.ErrNotHeld)
	} else {
		m.end(t, holds[0], rlock.ErrLost)
	}
}

func (m *lockModel) checkQueries(t *rapid.T) {
	owner, reads := pick(t, modelOwners), pick(t, m.sides)
	mu := m.side(pick(t, m.clients), reads)
	expect.That(mu.HoldCount(m.as(owner))).Is(m.t, len(m.holdsOf(owner, reads)))
	expect.That(mu.IsLocked(m.ctx)).Is(m.t, slices.ContainsFunc(m.held, func(r *request) bool { return r.reads == reads }))
}

func busyIf(blocked bool) error {
	if blocked {
		return rlock.ErrBusy
	}
	return nil
}

func (m *lockModel) judgeExclusive(r *request, ahead []*request) error {
	if len(m.held) > 0 {
		return busyIf(m.held[0].owner != r.owner)
	}
	return busyIf(m.ordered && len(ahead) > 0)
}

func isWriter(r *request) bool { return !r.reads }

func (m *lockModel) judgeReadWrite(r *request, ahead []*request) error {
	writing := slices.ContainsFunc(m.held, isWriter)
	for _, waiting := range m.queue {
		waiting.satOutAWrite = waiting.reads && (waiting.satOutAWrite || writing)
	}

	ownReads := len(m.holdsOf(r.owner, true)) > 0
	switch {
	case len(m.holdsOf(r.owner, false)) > 0, r.reads && ownReads:
		return nil
	case ownReads:
		return rlock.ErrDeadlock
	case r.reads:
		return busyIf(writing || !r.satOutAWrite && slices.ContainsFunc(m.queue, isWriter))
	}
	readersTurn := slices.ContainsFunc(m.queue, func(waiting *request) bool { return waiting.satOutAWrite })
	return busyIf(len(m.held) > 0 || readersTurn || slices.ContainsFunc(ahead, isWriter))
}

func TestPlainLockMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m := &lockModel{holdModel: holdModel{trial: tr}, sides: []bool{false}}
		m.side = func(c *rlock.Client, _ bool) *rlock.Mutex { return rlock.New(c, tr.name) }
		m.judge = m.judgeExclusive
		return m.actions(t)
	})
}

func TestFairLockMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m := &lockModel{holdModel: holdModel{trial: tr, ordered: true}, sides: []bool{false}}
		m.side = func(c *rlock.Client, _ bool) *rlock.Mutex { return (*rlock.Mutex)(rfair.New(c, tr.name)) }
		m.judge = m.judgeExclusive
		return m.actions(t)
	})
}

func TestReadWriteLockMatchesItsModel(t *testing.T) {
	checkModel(t, func(t *rapid.T, tr trial) map[string]func(*rapid.T) {
		m := &lockModel{holdModel: holdModel{trial: tr, ordered: true}, sides: []bool{false, true}}
		m.side = func(c *rlock.Client, reads bool) *rlock.Mutex {
			if reads {
				return rreadwrite.New(c, tr.name).Read()
			}
			return rreadwrite.New(c, tr.name).Write()
		}
		m.judge = m.judgeReadWrite
		return m.actions(t)
	})
}
