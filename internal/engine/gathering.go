package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
)

// briefWait bounds each wait with members in hand: their rival may be the one we are waiting for.
const briefWait = 150 * time.Millisecond

// gathering is one acquire of a Multi.
type gathering struct {
	*multi
	ctx      context.Context
	options  []Options
	inDo     bool
	deadline time.Time // of the shortest Wait, or zero
	single   bool
	obstacle error // the latest reason to wait
	held     []*Hold
	count    int
	// width is how many members are tried at once. It halves when they are not all free,
	// so that what is taken and given back stays in proportion to the members.
	width int
}

func (m *multi) acquire(ctx context.Context, options func(Options) Options, inDo bool) (*Hold, error) {
	if err := m.usable(ctx); err != nil {
		return nil, errs.During("lock", "Multi", err)
	}
	g := &gathering{multi: m, ctx: ctx, inDo: inDo, held: make([]*Hold, len(m.members)), width: len(m.members)}
	now := time.Now()
	for _, t := range m.members {
		o := options(t.defaultOptions())
		if err := o.check(t.kind); err != nil {
			return nil, t.fail("lock", err)
		}
		if o.Wait != nil {
			if end := now.Add(min(*o.Wait, MaxSpan)); g.deadline.IsZero() || end.Before(g.deadline) {
				g.deadline = end
			}
		}
		g.options, g.single = append(g.options, o), g.single || o.single()
	}

	for rounds := 0; ; rounds++ {
		blocker, err := g.round()
		if err == nil {
			var whole *Hold
			if whole, blocker, err = g.combine(); err == nil {
				return whole, nil
			}
		}
		g.drop(g.order)
		if !g.mayGoOn(err) || errors.Is(err, errLateGrant) && rounds >= singleTries {
			return nil, g.conclude(blocker, err)
		}
		// With nothing in hand it is safe to wait for as long as the blocker takes.
		if err := g.waitFor(blocker, MaxSpan); err != nil {
			return nil, g.conclude(blocker, err)
		}
	}
}

// conclude gives the context its say in a failure that came before it ended.
func (g *gathering) conclude(blocker int, err error) error {
	ended := g.ctx.Err()
	if errors.Is(err, context.DeadlineExceeded) && !mayHeal(err) && g.obstacle != nil {
		err = g.obstacle // the deadline fell between two members' calls
	}
	switch {
	case ended == nil || errors.Is(err, ended) || !mayHeal(err):
		return err
	case errors.Is(ended, context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", err, ended)
	default:
		return g.members[blocker].fail("lock", ended)
	}
}

func mayHeal(err error) bool {
	return errors.Is(err, errs.ErrBusy) || errors.Is(err, errs.ErrUnavailable)
}

func (g *gathering) mayGoOn(err error) bool {
	if mayHeal(err) {
		g.obstacle = err
	}
	return !g.single && g.ctx.Err() == nil && (g.deadline.IsZero() || time.Now().Before(g.deadline)) && mayHeal(err)
}

// round takes the missing members in order. If it fails, it returns the one that stopped it.
func (g *gathering) round() (blocker int, err error) {
	for next := 0; next < len(g.order); {
		batch := g.order[next:min(next+g.width, len(g.order))]
		taken, err := g.try(batch)
		if next += taken; err == nil {
			continue
		}
		blocker, g.width = g.order[next], max(g.width/2, 1)
		if !g.mayGoOn(err) {
			return blocker, err
		}
		limit := MaxSpan
		if g.count > 0 {
			limit = schedule.Backoff(0, briefWait, briefWait)
		}
		if err := g.waitFor(blocker, limit); err != nil {
			g.single = limit == MaxSpan // that wait had all the time there is
			return blocker, err
		}
		next++
	}
	return 0, nil
}

// try makes one attempt at each member at once, and keeps those before the first that failed.
func (g *gathering) try(batch []int) (taken int, err error) {
	waiters := make([]*waiter, len(batch))
	for at, i := range batch {
		if g.held[i] == nil {
			waiters[at] = g.members[i].start(g.ctx, g.options[i].Single(), g.inDo)
			if !g.single && !g.deadline.IsZero() {
				waiters[at].limitTo(g.deadline)
			}
		}
	}
	taken = len(batch)
	var surplus []int
	for at, w := range waiters {
		if w == nil {
			continue
		}
		h, failure := w.await()
		if g.keep(batch[at], h); failure != nil && err == nil {
			taken, err = at, failure
		} else if err != nil {
			surplus = append(surplus, batch[at])
		}
	}
	g.drop(surplus)
	return taken, err
}

func (g *gathering) waitFor(i int, limit time.Duration) error {
	if !g.deadline.IsZero() {
		limit = max(min(limit, time.Until(g.deadline)), 1)
	}
	options := g.options[i]
	options.Wait = &limit
	h, err := g.members[i].start(g.ctx, options, g.inDo).await()
	g.keep(i, h)
	return err
}

func (g *gathering) keep(i int, h *Hold) {
	if h != nil {
		g.held[i] = h
		g.count++
	}
}

// drop gives members back as if they had never been taken.
func (g *gathering) drop(indexes []int) {
	var holds []*Hold
	for _, i := range indexes {
		if g.held[i] != nil {
			holds, g.held[i] = append(holds, g.held[i]), nil
			g.count--
		}
	}
	_ = releaseAll(holds, true) // each goes on in the background if it must
}

// combine makes the members one hold, unless one has ended while the others were taken.
func (g *gathering) combine() (whole *Hold, ended int, err error) {
	whole = &Hold{base: g.ctx, group: &group{members: g.held}}
	for _, h := range g.held {
		h.mu.Lock()
		h.signalled().whole = whole
		h.mu.Unlock()
	}
	for i, h := range g.held {
		if err := h.Err(); errors.Is(err, errs.ErrClosed) {
			return nil, i, err
		} else if err != nil {
			return nil, i, h.fail("lock", errLateGrant)
		}
	}
	return whole, 0, nil
}
