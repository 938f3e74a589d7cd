package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/relock-go/relock/internal/errs"
)

// Multi is several locks taken all or none. The public MultiLock is defined on it.
type Multi struct{ multi }

// multi is embedded for the same reason as target.
type multi struct {
	members []*target // in the caller's order
	order   []int     // their indexes in the order of taking, which every process shares
	err     error
}

func (m *multi) nested() *multi { return m }

// group is what a Multi's hold has instead of a lease.
type group struct {
	members  []*Hold
	released bool // guarded by the hold's mutex
}

// NewMulti checks its members, and leaves any error for each call to return.
func NewMulti[L any](locks []L) *Multi {
	m := &Multi{}
	for _, lock := range locks {
		if m.err = m.add(lock); m.err != nil {
			return m
		}
	}
	if len(m.members) == 0 || len(m.members) > MaxCount {
		m.err = errs.Invalidf("a Multi must have 1 to %d members, not %d", MaxCount, len(m.members))
		return m
	}

	addresses := map[*Engine]string{}
	for i, t := range m.members {
		m.order = append(m.order, i)
		if addresses[t.engine] == "" {
			addresses[t.engine] = t.engine.home.Address()
		}
	}
	compare := func(i, j int) int {
		a, b := m.members[i], m.members[j]
		return cmp.Or(cmp.Compare(a.key(), b.key()), cmp.Compare(addresses[a.engine], addresses[b.engine]))
	}
	slices.SortFunc(m.order, compare)
	for i := 1; i < len(m.order); i++ {
		if compare(m.order[i-1], m.order[i]) == 0 {
			m.err = errs.Invalidf("%.200q is a member twice", m.members[m.order[i]].name)
		}
	}
	return m
}

func (m *multi) add(lock any) error {
	if IsNil(lock) {
		return errs.Invalidf("a member is nil")
	}
	switch lock := lock.(type) {
	case interface{ member() *target }:
		m.members = append(m.members, lock.member())
		return lock.member().usable(context.Background())
	case interface{ nested() *multi }:
		m.members = append(m.members, lock.nested().members...)
		return lock.nested().err
	}
	return errs.Invalidf("a %T is not one of this library's locks", lock)
}

func (m *multi) usable(ctx context.Context) error {
	if m.err == nil && len(m.members) == 0 {
		return errs.Invalidf("the lock is not from a constructor")
	}
	if m.err != nil {
		return m.err
	}
	return m.members[0].usable(ctx)
}

// Acquire takes every member. options turns a member's defaults into this call's.
func (m *Multi) Acquire(ctx context.Context, options func(Options) Options) (*Hold, error) {
	return m.acquire(ctx, options, false)
}

// Do runs fn under every member.
func (m *Multi) Do(ctx context.Context, options func(Options) Options, fn func(context.Context) error) error {
	if fn == nil {
		return errs.During("do", "Multi", errNilFunction)
	}
	h, err := m.acquire(ctx, options, true)
	if err != nil {
		return err
	}
	return h.run(ctx, fn)
}

func (h *Hold) releaseGroup() error {
	_ = h.Err() // a member whose time is up ends the whole first
	h.mu.Lock()
	again := h.group.released
	h.group.released = true
	h.mu.Unlock()
	if again {
		return errs.During("release", h.Name(), errReleased)
	}
	h.end(errReleased)
	err := releaseAll(h.group.members, false)
	if cause := h.ended(); errors.Is(cause, errs.ErrLost) {
		return cause
	}
	return err
}

// releaseAll sends every release before it waits for any.
func releaseAll(holds []*Hold, abort bool) (err error) {
	releases := make([]*release, len(holds))
	for i, h := range holds {
		h.engine.mu.Lock()
		if releases[i] = h.beginRelease(abort); releases[i].done != nil {
			h.store.Send(&releases[i].call)
		}
		h.engine.mu.Unlock()
	}
	impatience := time.Now().Add(courtesyWait)
	for i, r := range releases {
		if failure := holds[i].fail("release", r.wait(impatience)); err == nil || errors.Is(failure, errs.ErrLost) {
			err = failure
		}
	}
	return err
}

// Unlock releases the calling owner's newest hold of these members together.
// Where this Client has none, it unlocks each member.
func (m *Multi) Unlock(ctx context.Context) error {
	if err := m.usable(ctx); err != nil {
		return errs.During("unlock", "Multi", err)
	}
	owner, private, err := m.members[0].caller(ctx)
	if err != nil {
		return errs.During("unlock", "Multi", err)
	}
	if whole := m.newestHold(owner); whole != nil {
		return whole.releaseGroup()
	}
	if private {
		return errs.During("unlock", "Multi", errs.ErrNotHeld)
	}
	// An owner that holds only some members does not hold the Multi, and keeps them.
	for _, t := range m.members {
		count, err := (&Lock{*t}).HoldCount(context.WithoutCancel(ctx))
		if count == 0 {
			return cmp.Or(err, t.fail("unlock", errs.ErrNotHeld))
		}
	}
	for _, t := range m.members {
		err = errors.Join(err, t.unlock(ctx))
	}
	return err
}

func (m *multi) newestHold(owner string) *Hold {
	type identity struct {
		site siteKey
		side int
		*Engine
	}
	identify := func(t *target) identity { return identity{t.siteKey(), t.kind.side(), t.engine} }
	members := map[identity]bool{}
	for _, t := range m.members {
		members[identify(t)] = true
	}

	first := m.members[0]
	first.engine.mu.Lock()
	defer first.engine.mu.Unlock()
	for h := range first.engine.stacks[first.stackKey(owner)].holds[first.kind.side()].all() {
		h.mu.Lock()
		whole := h.signalled().whole
		h.mu.Unlock()
		if whole != nil && len(whole.parts()) == len(members) &&
			!slices.ContainsFunc(whole.parts(), func(part *Hold) bool { return !members[identify(part.target)] }) {
			return whole
		}
	}
	return nil
}
