package engine

import (
	"time"

	"github.com/relock-go/relock/lua"
)

const (
	// turn is how long a Client hands a lock among its own waiters before offering it to others.
	turn = 10 * time.Millisecond
	// longestTurn bounds the time that one long hold makes its Client stand back.
	longestTurn = time.Second
	// rivalDelay, with two round trips, is what a woken rival needs to take an offered lock.
	rivalDelay = 2 * time.Millisecond
	// maxSuccessors bounds the waiters that are chained into one script. The rest follow.
	maxSuccessors = 32
)

type siteKey struct {
	key    string
	scope  string
	script *lua.Script
}

// site is what one Client is doing at one name. It exists while there is a hold or a waiter.
type site struct {
	engine *Engine
	store  Store
	key    siteKey
	lines  [sides]*line
	held   [sides]int32
	holder string // the owner of the latest local grant

	channel string // the one listened to, if any
	// hints counts signs of change. A refusal sent before the latest one may be out of date.
	hints uint32

	turnStart time.Time
	courtesy  *courtesy
}

// courtesy is a Client standing back after its turn. Until the others have had theirs, it asks
// only when a release has gone unanswered for a pause. Without that, the Client that Redis
// happens to wake first would win every time.
type courtesy struct {
	until time.Time
	pause time.Duration
}

func (t *target) siteKey() siteKey { return siteKey{t.key(), t.scope, t.kind.Script} }

func (t *target) site() *site {
	e, key := t.engine, t.siteKey()
	s := e.sites[key]
	if s == nil {
		if s = e.spareSites.take(); s == nil {
			s = &site{engine: e}
		}
		s.store, s.key, s.courtesy = t.store, key, nil
		e.sites[key] = s
	}
	return s
}

func (s *site) waitedOn() bool { return s.lines != [sides]*line{} }

func (s *site) isHeld() bool { return s.held != [sides]int32{} }

// tidy lets go of whatever the site no longer needs.
func (s *site) tidy() {
	if s.waitedOn() {
		return
	}
	s.listen("")
	if !s.isHeld() {
		delete(s.engine.sites, s.key)
		s.engine.spareSites.put(s)
	}
}

// listen moves the site's subscription, and reports whether a message may have been missed:
// a new subscription wakes the site once confirmed, but one that already works does not.
func (s *site) listen(channel string) (missed bool) {
	if channel == s.channel {
		return false
	}
	if s.channel != "" {
		s.store.Leave(s.channel, s)
		s.engine.listening--
	}
	if s.channel = channel; channel == "" {
		return false
	}
	s.store.Listen(s.key.key, channel, s)
	s.engine.listening++
	return s.store.Live(channel)
}

// Wake takes a message, or a change in the subscription.
func (s *site) Wake() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.hint()
}

func (s *site) hint() {
	s.hints++
	for _, l := range s.lines {
		if l != nil {
			l.nudge()
		}
	}
}

// successors takes the local waiters that a release on this side can be expected to admit.
// Readers go before the next writer, as they do in Redis.
func (s *site) successors(hold *Hold) (next []*waiter) {
	released, main, readers := hold.kind, s.lines[mainSide], s.lines[readSide]
	switch {
	case !released.HandsOff, released.Owned && s.held[mainSide] > 0:
	case released.Exclusive && readers.first() != nil:
		for len(next) < maxSuccessors && readers.first() != nil {
			next = append(next, readers.pop())
		}
	case s.held[readSide] == 0 && main.first() != nil:
		next = main.popFitting(hold.permits)
		main.fund(next, hold.permits)
	}
	return next
}

// endTurn returns the length of this Client's turn if it is time to offer the lock, or else 0.
func (s *site) endTurn(now time.Time) time.Duration {
	length := now.Sub(s.turnStart)
	if length < turn {
		return 0
	}
	s.turnStart = now
	return min(length, longestTurn)
}

// standBack gives each rival about as long as this Client had.
func (s *site) standBack(now time.Time, rivals int64, ownTurn, pause time.Duration) {
	s.courtesy = &courtesy{until: now.Add(pause + time.Duration(rivals)*ownTurn - ownTurn/2), pause: pause}
}

// standingBack returns how long to let a hint wait, or 0.
func (s *site) standingBack() time.Duration {
	if s.courtesy != nil && time.Now().After(s.courtesy.until) {
		s.courtesy = nil
	}
	if s.courtesy == nil {
		return 0
	}
	return s.courtesy.pause
}
