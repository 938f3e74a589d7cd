package engine

import (
	"fmt"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/pqueue"
	"github.com/relock-go/relock/internal/schedule"
)

const (
	// backstop is the longest that a line goes without asking. Queues rely on it as a heartbeat.
	backstop = time.Second
	// A line that hears no messages polls, ever less often.
	firstPoll = 10 * time.Millisecond
	lastPoll  = 100 * time.Millisecond
	// pollSpacing bounds a Client's polling over all its names, which could otherwise flood Redis.
	pollSpacing = 500 * time.Microsecond
	// deafPolls is how many polls in a row show that a subscription is not just slow to start.
	deafPolls = 3
	// outageSign is how long an unanswered attempt takes to outweigh the refusal before it.
	outageSign = 500 * time.Millisecond
)

// line is the waiters on one side of a site. Those that are not asking rest in order of place,
// and only the first of them is sent, as the lead, when something may have changed.
type line struct {
	site    *site
	side    int
	members int
	resting pqueue.Queue[*waiter]
	arrived int64 // the last place given, for kinds that get none from Redis
	leads   int
	funded  int       // the leads that follow a release of all the permits they need
	ledAt   time.Time // since when a lead has gone unanswered
	due     bool
	room    int // the permits that the latest grant left free
	timer   schedule.Task
	timed   bool
	polls   int

	// What Redis last said, for the error of a waiter that gives up.
	refused      bool
	holder       string
	failure      error
	failingSince time.Time

	engine *Engine
}

func (s *site) join(side int) *line {
	l, e := s.lines[side], s.engine
	if l == nil {
		if l = e.spareLines.take(); l == nil {
			l = &line{engine: e}
		}
		l.site, l.side, s.lines[side] = s, side, l
	}
	l.members++
	return l
}

func (l *line) leave() {
	if l.members--; l.members > 0 {
		l.advance()
		return
	}
	s, e := l.site, l.engine
	l.stopTimer()
	l.site, l.resting, l.due, l.polls = nil, pqueue.Queue[*waiter]{}, false, 0
	l.room = 0
	l.answered(false, "")
	e.spareLines.put(l)
	s.lines[l.side] = nil
	s.tidy()
}

func (l *line) first() *waiter {
	if l == nil || l.resting.Len() == 0 {
		return nil
	}
	return l.resting.First().Value
}

func (l *line) rest(w *waiter) {
	w.state, w.entry.Value = resting, w
	l.resting.Set(&w.entry, w.place)
}

// pop takes the first resting waiter, to be a lead.
func (l *line) pop() *waiter {
	w := l.first()
	l.resting.Remove(&w.entry)
	l.lead(w)
	return w
}

func (l *line) lead(w *waiter) {
	if l.leads++; l.leads == 1 {
		l.ledAt = time.Time{}
	}
	w.leads = true
}

// popFitting takes the first waiter, and those behind it that should have room as well:
// what the latest grant left, and what is being freed.
func (l *line) popFitting(freed int) []*waiter {
	leads := []*waiter{l.pop()}
	room := l.room + freed - leads[0].permits
	for l.room = 0; len(leads) < maxSuccessors && l.first() != nil && room > 0 && room >= l.first().permits; {
		room -= l.first().permits
		leads = append(leads, l.pop())
	}
	return leads
}

// fund marks the leads whose permits the release before them frees. While all leads bring
// their own room, none can take another's, so they need not reach Redis in order.
func (l *line) fund(leads []*waiter, freed int) {
	for _, w := range leads {
		if freed -= w.permits; w.permits == 0 || freed < 0 {
			return
		}
		w.funded = true
		l.funded++
	}
	for _, w := range leads {
		w.passes = l.funded == l.leads
	}
}

// nudge answers a hint.
func (l *line) nudge() {
	if pause := l.site.standingBack(); pause > 0 {
		l.setTimer(pause)
		return
	}
	l.due = true
	l.advance()
}

// advance sends a lead if one is due, and otherwise makes sure that one will be.
func (l *line) advance() {
	switch {
	case l.leads > 0 || l.first() == nil || l.site.store.Closed():
	case l.due:
		l.due = false
		store := l.site.store // a lead that fails at once can be the line's last
		if chain := prepareChain(l.popFitting(0), time.Now()); chain != nil {
			store.Send(chain)
		}
	case !l.timed:
		l.setTimer(backstop)
	}
}

// retryIn sets the timer after a refusal. lapse is when the obstacle ends by itself, if not negative.
func (l *line) retryIn(lapse time.Duration) {
	s := l.site
	pause := backstop
	if s.store.Live(s.channel) {
		l.polls = 0
	} else {
		share := min(time.Duration(l.engine.listening)*pollSpacing, backstop)
		pause = max(schedule.Backoff(l.polls, firstPoll, lastPoll), share)
		l.polls++
	}
	if lapse >= 0 {
		pause = min(pause, lapse+time.Millisecond)
	}
	l.setTimer(pause)
}

func (l *line) setTimer(pause time.Duration) {
	at, scheduler := time.Now().Add(pause), l.engine.scheduler
	if pause == backstop {
		at = scheduler.Align(at, backstop/32) // idle lines then ask in batches
	}
	l.timed = true
	scheduler.Set(&l.timer, at, l)
}

func (l *line) stopTimer() {
	if l.timed {
		l.timed = false
		l.engine.scheduler.Cancel(&l.timer)
	}
}

// Due is the timer.
func (l *line) Due() {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	if !l.timed {
		return
	}
	l.timed, l.due = false, true
	if w := l.first(); w != nil {
		w.polling = true
	}
	l.advance()
}

func (l *line) answered(refused bool, holder string) {
	l.refused, l.holder, l.failure, l.failingSince = refused, holder, nil, time.Time{}
	l.ledAt = time.Time{}
}

// verdict is why a waiter that has run out of time did not get in.
func (l *line) verdict(now time.Time) error {
	switch {
	case l.failure != nil:
		return l.failure
	case !l.refused, l.leads > 0 && !l.ledAt.IsZero() && now.Sub(l.ledAt) > outageSign:
		return errs.ErrSilent
	}
	return busy(l.holder)
}

func busy(holder string) error {
	if holder == "" {
		return errs.ErrBusy
	}
	return fmt.Errorf("%w: held by %q", errs.ErrBusy, holder)
}
