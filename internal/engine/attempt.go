package engine

import (
	"errors"
	"strconv"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/internal/wire"
)

// singleTries bounds the resending of an acquire that does not wait.
const singleTries = 4

var errLateGrant = errs.Unavailable(errors.New("the grant arrived after its lease had run out"))

// attempt is a waiter's latest request to Redis.
type attempt struct {
	call wire.Call
	args [10]string
	// id stays the same until it is undone, so that a second copy of the request counts once.
	// After that it must change, or a late copy of the undo would free the next grant.
	id       string
	mayHold  bool // Redis may have, or may yet get, a hold with this id
	sent     bool
	outer    *Hold
	lease    time.Duration
	askedAt  time.Time
	hintsAt  uint32
	handedTo bool          // it follows a release
	ownTurn  time.Duration // how long its Client had the lock, if that release offered it to others
}

// ask sends an attempt for a waiter that is not resting.
func (w *waiter) ask() {
	now := time.Now()
	if w.prepare(now) {
		w.store.Send(&w.call)
	}
}

// prepare builds an attempt, or fails the waiter and returns false.
func (w *waiter) prepare(now time.Time) bool {
	outer, err := w.findOuter(now)
	if err != nil {
		w.state = pausing
		w.abandon(err)
		return false
	}
	w.build(outer, now)
	return true
}

// prepareChain builds the waiters' attempts, to run in that order in one script.
func prepareChain(waiters []*waiter, now time.Time) (first *wire.Call) {
	next := &first
	for _, w := range waiters {
		if w.prepare(now) {
			*next, next = &w.call, &w.call.Next
		}
	}
	return first
}

func (w *waiter) askUnder(outer *Hold, now time.Time) {
	w.build(outer, now)
	w.store.Send(&w.call)
}

func (w *waiter) build(outer *Hold, now time.Time) {
	o, l := &w.options, w.line
	if w.id == "" {
		w.id = w.newID(w.owner, o.Label)
	}
	w.state, w.sent, w.outer, w.askedAt, w.hintsAt = flying, true, outer, now, l.site.hints
	if w.leads && l.ledAt.IsZero() {
		l.ledAt = now
	}

	w.lease = w.engine.config.Watchdog
	if o.Lease != nil {
		w.lease = *o.Lease
	}
	if o.MaxHold != nil {
		w.lease = min(w.lease, padded(*o.MaxHold))
	}
	flags := w.kind.Flags + flagIf(o.Fenced, wire.FlagFenced) + flagIf(o.NonReentrant, wire.FlagNonReentrant) +
		flagIf(w.passes, wire.FlagPass) + flagIf(l.polls >= deafPolls, wire.FlagDeaf) +
		flagIf(w.private && outer == nil && (o.Fenced || o.NonReentrant || w.kind.SharedTTL), wire.FlagLeftover)

	w.args = [...]string{w.owner, w.id, w.engine.millis(w.lease), flags, o.Label, 7: w.ticket, 9: ""}
	if outer != nil {
		w.args[5] = outer.id
	}
	if o.MinHold != nil {
		w.args[6] = Millis(*o.MinHold)
	}
	if w.kind.Queued {
		w.args[8] = w.channel
	}
	if w.kind.Receipted {
		w.args[9] = strconv.Itoa(w.permits)
	}

	w.call = wire.Call{
		Script: w.kind.Script, Step: wire.Acquire, Keys: w.keysFor(w.id), Args: w.args[:],
		ExtraCost: w.extraCost(), Confirm: true, Receiver: w,
	}
	if o.Fenced {
		w.call.Keys = w.keysWith(keys.Token(w.key()))
	}
}

// Answered takes the result of an attempt.
func (w *waiter) Answered(c *wire.Call) {
	now := time.Now()
	w.engine.mu.Lock()
	w.consider(c, now)
	granted := w.finished && w.err == nil
	w.engine.mu.Unlock()
	if granted {
		w.done <- struct{}{} // last of all, since its caller then recycles the waiter
	}
}

func (w *waiter) consider(c *wire.Call, now time.Time) {
	granted := c.Err == nil && c.Status == wire.OK
	w.state, w.mayHold = pausing, w.mayHold || c.Ran || c.Partial || granted
	if c.Partial {
		w.undo()
	}
	switch {
	case w.finished:
		w.withdraw()
	case c.Err != nil:
		w.failed(c.Err, c.Permanent, now)
	case granted:
		w.granted(c, now)
	case c.Status == wire.Busy:
		w.refused(c, now)
	case c.Status == wire.Deadlock:
		w.abandon(errs.Because(errs.ErrDeadlock, "the owner already holds it"))
	default: // the outer hold has gone, which the next attempt reports unless it was released
		if w.outer != nil {
			w.outer.removed(now)
		}
		w.ask()
	}
	w.handedTo, w.ownTurn, w.polling = false, 0, false
}

func (w *waiter) granted(c *wire.Call, now time.Time) {
	l, s := w.line, w.line.site
	var hold *Hold
	if w.kind.Leased {
		if !now.Before(trustedUntil(c.SentAt, w.lease)) {
			w.undo()
			w.failed(errLateGrant, false, now)
			return
		}
		if !w.handedTo && !s.isHeld() {
			s.turnStart, s.courtesy = now, nil
		}
		hold = w.newHold(c, now)
	} else if w.kind.Receipted && !c.Stray && w.failures == 0 {
		w.forget(c.Keys[len(c.Keys)-1])
	}
	l.answered(true, "")
	if w.kind.Exclusive {
		l.holder = w.owner
	}
	w.finish(hold, nil)

	switch {
	case l.first() == nil:
	case w.kind.Exclusive:
		// Its release will hand the lock on.
		l.due = l.due && s.hints != w.hintsAt && !w.handedTo
		l.setTimer(backstop)
	case w.kind.Crowd && w.leads:
		for l.first() != nil && l.leads <= maxCrowd {
			l.pop().ask()
		}
	case w.kind.Crowd:
	default:
		l.room, l.due = int(c.Int(wire.Room)), l.due || c.Int(wire.Room) > 0
	}
	w.depart()
	if w.kind.Owned && !w.private {
		w.wakeOwner(w.owner)
	}
}

// maxCrowd bounds the waiters of one line that are asking at once. Each grant sends another.
const maxCrowd = 1024

func (w *waiter) refused(c *wire.Call, now time.Time) {
	l, s := w.line, w.line.site
	holder := c.Text(wire.Holder)
	l.answered(true, holder)
	w.failures, w.failingSince = 0, time.Time{}
	if w.options.single() {
		w.abandon(busy(holder))
		return
	}

	requeued := false
	if w.kind.Queued {
		requeued = w.place != 0 && w.place != c.Int(wire.Place)
		w.place = c.Int(wire.Place)
	}
	led := w.leads
	w.stopLeading()
	w.wait()

	// A ticket of ours with no waiter is a late copy's, and our heartbeat would keep it for ever.
	if ahead := c.Text(wire.Ahead); w.polling && w.engine.identity.Issued(ahead) {
		if _, known := w.engine.tickets[ahead]; !known {
			w.leaveQueue(ahead)
		}
	}

	lapse := time.Duration(c.Int(wire.RetryMillis)) * time.Millisecond
	first := l.first()
	missed := false
	if l.leads == 0 || s.channel == "" {
		missed = s.listen(first.channelToHear())
	}
	switch rivals := c.Int(wire.Rivals); {
	case rivals > 0:
		s.standBack(now, rivals, w.ownTurn, max(lapse, rivalDelay+2*now.Sub(c.SentAt)))
		l.due = false
		s.hint()
	case missed, requeued, first == w && s.hints != w.hintsAt:
		l.nudge()
	case first == w || led:
		l.retryIn(lapse)
	}
	l.advance()
	if holder != "" && holder != w.owner {
		w.wakeOwner(holder)
	}
}

func (w *waiter) channelToHear() string {
	if w.kind.ChannelPerWaiter {
		return w.channel + ":" + w.ticket
	}
	return w.channel
}

// failed retries after an error that may heal. The waiter does that itself, not through its
// line, because it may be the one that holds the lock.
func (w *waiter) failed(err error, permanent bool, now time.Time) {
	l := w.line
	if w.failures++; w.failures == 1 {
		w.failingSince = w.askedAt
	}
	if errors.Is(err, errs.ErrInvalid) {
		w.abandon(err)
		return
	}
	if l.failure = err; l.failingSince.IsZero() {
		l.failingSince = w.askedAt
	}

	patience := w.engine.config.Watchdog
	if w.options.single() {
		patience = wire.Patience
	}
	// Even a short patience sends a lost request once more.
	outlasted := func(since time.Time) bool { return w.failures > 1 && now.Sub(since) >= patience }
	if w.leads {
		for behind := l.first(); behind != nil && (permanent || outlasted(l.failingSince) && outlasted(behind.began)); behind = l.first() {
			behind.abandon(err)
		}
	}
	if permanent || outlasted(w.failingSince) || w.options.single() && w.failures >= singleTries {
		w.abandon(err)
		return
	}
	w.engine.scheduler.Set(&w.retryTask, now.Add(wire.RetryPause(w.failures-1)), w)
}

// Due ends the pause after a failure.
func (w *waiter) Due() {
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	if !w.finished && w.state == pausing {
		w.ask()
	}
}

// undo releases whatever the current id may have taken.
func (w *waiter) undo() {
	if !w.mayHold {
		return
	}
	if w.kind.Leased || w.kind.Receipted {
		call := w.releaseCall(w.owner, w.id, wire.FlagAbort)
		call.Background, call.RetryUntil = true, time.Now().Add(max(w.lease, wire.Patience))
		w.store.Send(&call)
	}
	w.id, w.mayHold = "", false
}
