package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/pqueue"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

const (
	// firstAnswer is how long a shorter Wait still gives Redis to answer once.
	firstAnswer = 250 * time.Millisecond
	// behindLocalHolder is how long a first waiter counts on a hand-off before it asks Redis.
	behindLocalHolder = 20 * time.Millisecond
)

type waiterState uint8

const (
	resting waiterState = iota // in its line's queue
	flying                     // its call is with the store
	pausing                    // between a failure and the next attempt
)

// waiter is one acquire, from its call until it is decided and has no call in flight.
type waiter struct {
	*target
	ctx     context.Context
	options Options
	owner   string
	began   time.Time
	done    chan struct{} // takes one signal
	entered bool

	// The outcome. It is set once, before the signal.
	finished bool
	hold     *Hold
	err      error

	private bool // no other goroutine can be this owner
	inDo    bool
	passes  bool // it may pass waiting writers, or the other funded leads
	waited  bool

	line    *line
	entry   pqueue.Entry[*waiter]
	inAll   link[*waiter]
	inStack link[*waiter]
	ticket  string
	place   int64
	state   waiterState
	leads   bool
	funded  bool
	polling bool // it was sent by the line's timer

	attempt
	failures     int
	failingSince time.Time
	limitTask    schedule.Task
	retryTask    schedule.Task
}

// start begins an acquire. The waiter may be finished already.
func (t *target) start(ctx context.Context, options Options, inDo bool) *waiter {
	owner, private, err := t.caller(ctx)
	if err == nil {
		err = options.check(t.kind)
	}
	if err != nil {
		return &waiter{target: t, err: err}
	}
	w := t.engine.spareWaiters.Get().(*waiter)
	w.target, w.ctx, w.options, w.inDo, w.owner, w.private = t, ctx, options, inDo, owner, private
	cancelled, cancellable, enclosing := ctx.Err(), ctx.Done() != nil, w.enclosingHolds()
	w.began = time.Now()

	e := t.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	outer, err := w.findOuter(w.began)
	if err == nil && outer == nil {
		err = w.heed(enclosing, cancellable, w.began)
	}
	switch {
	case t.store.Closed():
		w.refuse(errs.ErrClosed)
	case err != nil:
		w.refuse(err)
	case cancelled != nil:
		w.refuse(cancelled)
	default:
		w.enter(outer)
	}
	return w
}

// refuse ends an acquire that never entered a line.
func (w *waiter) refuse(err error) {
	w.err = err
	w.report(EventFail)
}

func (w *waiter) enter(outer *Hold) {
	e, s := w.engine, w.site()
	w.entered = true
	w.line = s.join(w.kind.side())
	e.waiters.add(&w.inAll, w)
	if w.options.single() {
		w.askUnder(outer, w.began)
		return
	}

	if w.options.Wait != nil {
		e.scheduler.Set(&w.limitTask, w.began.Add(min(*w.options.Wait, MaxSpan)), (*waitLimit)(w))
	}
	if w.sharesOwner() {
		key := w.stackKey(w.owner)
		stack := e.stacks[key]
		stack.waiters.add(&w.inStack, w)
		e.putStack(key, stack)
	}
	l := w.line
	if w.kind.Queued {
		w.ticket = e.identity.NextID()
		e.tickets[w.ticket] = struct{}{}
	} else {
		l.arrived++
		w.place = l.arrived
	}

	// A shared owner may hold the lock through another Client, which only Redis knows.
	switch mustAsk := !w.kind.Exclusive || w.kind.Queued || outer != nil || !w.private; {
	case mustAsk:
		w.askUnder(outer, w.began)
	case l.leads > 0 || l.first() != nil:
		w.wait()
		l.advance()
	case s.held[mainSide] > 0:
		l.answered(true, s.holder)
		w.wait()
		l.setTimer(behindLocalHolder)
	default:
		l.lead(w)
		w.askUnder(nil, w.began)
	}
}

func (w *waiter) sharesOwner() bool { return w.kind.Owned && !w.private && !w.options.single() }

// wait puts the waiter to rest in its line.
func (w *waiter) wait() {
	w.line.rest(w)
	if !w.waited {
		w.report(EventWait)
		w.waited = true
	}
}

// await is the only part of an acquire that runs on the caller's goroutine without the mutex.
func (w *waiter) await() (*Hold, error) {
	if w.entered {
		select {
		case <-w.done:
			if w.err == nil {
				defer w.recycle()
			}
		case <-w.ctx.Done():
			w.cancel(w.ctx.Err())
		}
	}
	if w.err != nil {
		return nil, w.fail(w.action(), w.err)
	}
	return w.hold, nil
}

// recycle keeps a granted waiter for another acquire, unless a timer may still fire for it.
func (w *waiter) recycle() {
	if e := w.engine; w.limitTask.Value == nil && w.retryTask.Value == nil {
		*w = waiter{done: w.done}
		e.spareWaiters.Put(w)
	}
}

func (w *waiter) action() string {
	switch {
	case w.kind == nil || w.kind.Owned:
		return "lock"
	case w.permits > 0:
		return "acquire"
	}
	return "wait for"
}

// cancel loses to a grant that got the mutex first: the caller then has the lock.
func (w *waiter) cancel(cause error) {
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	if w.finished {
		return
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = fmt.Errorf("%w: %w", w.verdict(time.Now()), cause)
	}
	w.abandon(cause)
}

func (w *waiter) verdict(now time.Time) error {
	if w.state == flying && !w.leads && w.line.failure == nil && now.Sub(w.askedAt) > outageSign {
		return errs.ErrSilent
	}
	return w.line.verdict(now)
}

// limitTo bounds a single attempt as Wait bounds the others.
func (w *waiter) limitTo(deadline time.Time) {
	if !w.entered {
		return
	}
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	if !w.finished {
		w.engine.scheduler.Set(&w.limitTask, deadline, (*waitLimit)(w))
	}
}

// waitLimit is a waiter as the task that ends its Wait.
type waitLimit waiter

func (limit *waitLimit) Due() {
	w := (*waiter)(limit)
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	if w.finished {
		return
	}
	now := time.Now()
	verdict := w.verdict(now)
	if grace := w.began.Add(firstAnswer); errors.Is(verdict, errs.ErrSilent) && now.Before(grace) {
		w.engine.scheduler.Set(&w.limitTask, now.Add(time.Millisecond), limit)
		return
	}
	w.abandon(verdict)
}

// abandon fails the acquire. A call in flight may still win, so then its answer does the undoing.
func (w *waiter) abandon(err error) {
	w.finish(nil, err)
	if w.state != flying {
		w.withdraw()
	}
}

func (w *waiter) finish(hold *Hold, err error) {
	e := w.engine
	w.finished, w.hold, w.err = true, hold, err
	e.waiters.remove(&w.inAll)
	if w.options.Wait != nil {
		e.scheduler.Cancel(&w.limitTask)
	}
	if w.sharesOwner() {
		key := w.stackKey(w.owner)
		stack := e.stacks[key]
		stack.waiters.remove(&w.inStack)
		e.putStack(key, stack)
	}
	if err != nil {
		w.report(EventFail)
		w.done <- struct{}{}
	} else {
		w.report(EventGrant)
	}
}

// withdraw removes every trace of a failed acquire that has no call in flight.
func (w *waiter) withdraw() {
	l := w.line
	w.undo()
	if w.ticket != "" && w.sent {
		w.leaveQueue(w.ticket)
	}
	w.engine.scheduler.Cancel(&w.retryTask)
	// Whoever is next takes over a hint that was meant for this waiter, or its turn at the head.
	l.due = l.due || w.leads || w.kind.Queued && l.first() == w
	l.resting.Remove(&w.entry)
	w.depart()
}

func (w *waiter) depart() {
	if w.ticket != "" {
		delete(w.engine.tickets, w.ticket)
	}
	w.stopLeading()
	w.line.leave()
}

func (w *waiter) stopLeading() {
	if w.leads {
		w.leads = false
		w.line.leads--
	}
	if w.funded {
		w.funded, w.passes = false, false
		w.line.funded--
	}
}

func (t *target) leaveQueue(ticket string) {
	t.store.Send(&wire.Call{
		Script: t.kind.Script, Step: "leave", Keys: t.keys, Args: []string{ticket, t.channel, t.kind.Flags},
		Background: true, RetryUntil: time.Now().Add(wire.Patience),
	})
}
