//go:build linux || darwin

package faults

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/rlock"
)

const (
	briefStay   = 8 * time.Millisecond
	roamingWait = 300 * time.Millisecond
	// journalLag is how much of a hold the history may miss when its process is killed.
	journalLag = 20 * time.Millisecond
	// failurePause keeps an actor from filling the history with quick failures.
	failurePause = 200 * time.Millisecond
)

// actor is one goroutine of a client process. It repeats one workload, and records every call.
type actor struct {
	*process
	role
	id string
	dice
	serial int
}

// run returns after the first good round that began once the faults had stopped.
func (a *actor) run(round func(*actor) error) {
	for {
		time.Sleep(a.upTo(2 * a.Pace))
		last := a.calm.Load()
		err := round(a)
		if last && err == nil {
			return
		}
		if outcome := outcomeOf(err); outcome != history.OK && outcome != history.GaveUp {
			time.Sleep(failurePause)
		}
	}
}

func (a *actor) name(primitive string) string { return pick(a.dice, a.Style.names(primitive)) }

func (a *actor) stay() time.Duration {
	if a.Style == lasting {
		return a.upTo(a.Watchdog * 5 / 4) // some outlast their first lease
	}
	return a.upTo(briefStay)
}

// overstay holds a fixed lease that about half of its holders outstay. Once faults have stopped
// the lease is ample, so that progress does not depend on the speed of the machine.
func (a *actor) overstay(lock func(rlock.Option) claim) error {
	if a.calm.Load() {
		return a.hold(lock(rlock.Lease(watchdog)), a.stay())
	}
	return a.hold(lock(rlock.Lease(shortLease)), a.upTo(2*shortLease))
}

// patience picks how long the next acquire may wait. The shortest end while a request is in flight.
func (a *actor) patience() (context.Context, context.CancelFunc, rlock.Option) {
	ctx, cancel := context.WithCancel(context.Background())
	wait := 2 * watchdog
	if a.Style == roaming && !a.calm.Load() {
		wait = roamingWait
	}
	switch a.IntN(16) {
	case 0:
		wait = 0
	case 1:
		wait = a.upTo(briefStay)
	case 2:
		time.AfterFunc(a.upTo(time.Millisecond), cancel)
	}
	return ctx, cancel, rlock.Wait(wait)
}

func outcomeOf(err error) history.Outcome {
	switch {
	case err == nil:
		return history.OK
	case errors.Is(err, rlock.ErrLost):
		return history.Lost
	case errors.Is(err, rlock.ErrUnavailable):
		return history.Unavailable
	case errors.Is(err, rlock.ErrBusy), errors.Is(err, context.Canceled):
		return history.GaveUp
	}
	return history.Unexpected
}

func (a *actor) begin(op *history.Op) {
	a.serial++
	op.Actor, op.Serial, op.Call, op.Outcome = a.id, a.serial, history.Now(), history.Pending
}

func (a *actor) end(op *history.Op, err error) {
	op.Return, op.Outcome = history.Now(), outcomeOf(err)
	if err != nil {
		op.Error = err.Error()
	}
	a.record(*op)
}

func (a *actor) record(op history.Op) {
	if err := a.journal.Write(op); err != nil {
		log.Fatal(err)
	}
}

// change makes a call on a counter or latch. It is recorded first, since it may count after a kill.
func (a *actor) change(op history.Op, call func(*history.Op) error) error {
	a.begin(&op)
	a.record(op)
	err := call(&op)
	a.end(&op, err)
	return err
}

// lease is what an actor needs of an rlock.Hold.
type lease interface {
	Err() error
	Token() int64
	Release() error
}

// claim is a hold to ask for, and how the history describes it.
type claim struct {
	history.Op
	acquire func(context.Context, ...rlock.Option) (lease, error)
}

// holding is a granted claim.
type holding struct {
	actor *actor
	op    history.Op
	lease lease
}

func (a *actor) take(c claim) (*holding, error) {
	ctx, cancel, wait := a.patience()
	defer cancel()
	a.begin(&c.Op)
	lease, err := c.acquire(ctx, wait)
	if err == nil {
		c.Token = lease.Token()
	}
	a.end(&c.Op, err)
	return &holding{a, c.Op, lease}, err
}

// hold takes a claim, keeps it for stay and releases it.
func (a *actor) hold(c claim, stay time.Duration) error {
	h, err := a.take(c)
	if err != nil {
		return err
	}
	return h.finish(stay)
}

// watch keeps the hold for stay, or until it is lost or the faults stop.
// It records how long the hold was seen valid.
func (h *holding) watch(stay time.Duration) {
	end, recorded := history.Now()+stay, history.Now()
	interval := min(max(stay/32, briefStay/2), journalLag)
	for {
		// Read first: a pause between the two lines must not extend the hold in the history.
		now := history.Now()
		if h.lease.Err() != nil {
			break
		}
		h.op.Until = now
		if now >= end || h.actor.calm.Load() {
			break
		}
		if now-recorded >= journalLag {
			h.actor.record(h.op)
			recorded = now
		}
		time.Sleep(min(interval, end-now))
	}
	h.actor.record(h.op)
}

// finish watches the hold for stay, then releases it.
func (h *holding) finish(stay time.Duration) error {
	h.watch(stay)
	op := history.Op{Action: history.Release, Names: h.op.Names}
	h.actor.begin(&op)
	err := h.lease.Release()
	h.actor.end(&op, err)
	return err
}
