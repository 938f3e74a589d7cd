package primitives_test

import (
	"context"
	"errors"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var modelOwners = []string{"ann", "bob", "cy", "di", "eve"}

// request is an acquire as the model sees it: first waiting, then held.
type request struct {
	owner   string
	client  *rlock.Client
	reads   bool
	permits int
	// satOutAWrite gives a waiting reader its turn.
	satOutAWrite bool

	call *waiter
	hold *rlock.Hold
}

// holdModel is the in-memory model of any primitive that gives holds: who holds it and who waits.
type holdModel struct {
	trial
	held, queue []*request
	released    []*rlock.Hold

	// ordered says that waiters have places in Redis.
	ordered bool
	// draw completes a request, and returns the call that makes it.
	draw func(*rapid.T, *request) acquire
	// judge is the primitive's rule: what a request gets now, behind the waiters ahead of it.
	judge func(r *request, ahead []*request) error
	// check compares the primitive's own queries with the model.
	check func(*rapid.T)
}

func (m *holdModel) actions(t *rapid.T) map[string]func(*rapid.T) {
	t.Cleanup(m.abandon)
	actions := map[string]func(*rapid.T){
		"":              m.settle,
		"acquire":       m.acquire,
		"acquire too":   m.acquire,
		"try":           m.try,
		"release":       m.release,
		"release again": m.releaseAgain,
		"extend":        func(t *rapid.T) { require.NoError(t, pick(t, m.held).hold.Extend(m.ctx, expect.Forever)) },
		"break":         m.breakHolder,
	}
	if m.ordered {
		actions["give up"] = m.giveUp
	}
	return actions
}

func (m *holdModel) as(owner string) context.Context { return rlock.WithOwner(m.ctx, owner) }

// idleOwner draws an owner that is not blocked in a call.
func (m *holdModel) idleOwner(t *rapid.T) string {
	return pick(t, slices.DeleteFunc(slices.Clone(modelOwners), func(owner string) bool {
		return slices.ContainsFunc(m.queue, func(r *request) bool { return r.owner == owner })
	}))
}

// begin draws a request and starts its call.
func (m *holdModel) begin(t *rapid.T, opts ...rlock.Option) *request {
	r := &request{owner: m.idleOwner(t), client: pick(t, m.clients), permits: 1}
	r.call = startWaiter(m.as(r.owner), m.t, m.draw(t, r), opts...)
	return r
}

// conclude compares a call's outcome with the model's.
func (m *holdModel) conclude(t *rapid.T, r *request, ahead []*request) {
	outcome := r.call.result()
	require.ErrorIs(t, outcome.Err, m.judge(r, ahead))
	if r.hold = outcome.Value; outcome.Err == nil {
		m.held = append(m.held, r)
	}
}

func (m *holdModel) try(t *rapid.T) { m.conclude(t, m.begin(t, rlock.Wait(0)), m.queue) }

func (m *holdModel) acquire(t *rapid.T) {
	if r := m.begin(t); errors.Is(m.judge(r, m.queue), rlock.ErrBusy) {
		m.queue = append(m.queue, r)
	} else {
		m.conclude(t, r, m.queue)
	}
}

func (m *holdModel) giveUp(t *rapid.T) {
	r := pick(t, m.queue)
	r.call.giveUp()
	m.queue = slices.DeleteFunc(m.queue, func(other *request) bool { return other == r })
}

// end releases a hold, which must give the error that the model expects.
func (m *holdModel) end(t *rapid.T, r *request, want error) {
	require.ErrorIs(t, r.hold.Release(), want)
	m.held = slices.DeleteFunc(m.held, func(other *request) bool { return other == r })
	m.released = append(m.released, r.hold)
}

func (m *holdModel) release(t *rapid.T) { m.end(t, pick(t, m.held), nil) }

func (m *holdModel) releaseAgain(t *rapid.T) {
	require.ErrorIs(t, pick(t, m.released).Release(), rlock.ErrNotHeld)
}

func (m *holdModel) holdsOf(owner string, reads bool) []*request {
	return slices.DeleteFunc(slices.Clone(m.held), func(r *request) bool { return r.owner != owner || r.reads != reads })
}

// breakHolder ends all that one owner holds on one side.
func (m *holdModel) breakHolder(t *rapid.T) {
	victim, c := pick(t, m.held), pick(t, m.clients)
	for _, holder := range expect.That(c.Inspect(m.ctx, m.name)).OK(m.t).Holders {
		if holder.Owner == victim.owner && (holder.Kind == rlock.KindRead) == victim.reads {
			expect.That(c.Break(m.ctx, m.name, holder)).Is(m.t, true)
		}
	}
	for _, r := range m.holdsOf(victim.owner, victim.reads) {
		m.end(t, r, rlock.ErrLost)
	}
}

func (m *holdModel) ahead(r *request) []*request { return m.queue[:slices.Index(m.queue, r)] }

// settle follows every action. It lets in whom the model admits, then compares the two states.
func (m *holdModel) settle(t *rapid.T) {
	admit(m.t, &m.queue,
		func(r *request) *waiter { return r.call },
		func(r *request) bool { return !errors.Is(m.judge(r, m.ahead(r)), rlock.ErrBusy) },
		func(r *request) { m.conclude(t, r, m.ahead(r)) })

	inspect := func() rlock.Info { return expect.That(m.c.Inspect(m.ctx, m.name)).OK(m.t) }
	m.awaitWaiters(len(m.queue))
	if m.ordered {
		expect.Eventually(m.t, len(m.queue), func() int { return inspect().Waiters }, "places in the queue")
	}

	type holding struct {
		owner string
		reads bool
	}
	want, got := map[holding]int{}, map[holding]int{}
	for _, r := range m.held {
		want[holding{r.owner, r.reads}] += r.permits
	}
	for _, holder := range inspect().Holders {
		got[holding{holder.Owner, holder.Kind == rlock.KindRead}] += holder.Depth
	}
	require.Equal(t, want, got, "holders")
	m.check(t)
}

// abandon leaves the Clients idle for the next trial, however this one ended.
func (m *holdModel) abandon() {
	for _, r := range m.queue {
		r.call.cancel()
		<-r.call.done
		_ = r.call.outcome.Value.Release() // nil, unless it got in as the one ahead left
	}
	for _, r := range m.held {
		_ = r.hold.Release()
	}
}
