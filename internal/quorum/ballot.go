package quorum

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

// splitPause bounds the random pause after a vote that nobody won.
const splitPause = 20 * time.Millisecond

// ballot is where one hold id stands on each node, from its acquire to its release.
// A node's release waits for that node's acquire, so that it cannot arrive first.
type ballot struct {
	request wire.Call // the acquire, as a node that lacks the hold is asked again
	nodes   []standing
	lost    bool // the acquire won no majority
	release *vote
}

type standing struct {
	asking  bool
	mayHold bool
	holds   bool
}

func holdID(c *wire.Call) string { return c.Args[1] }

func (b *ballot) heard(node int, c *wire.Call) {
	s := &b.nodes[node]
	s.asking, s.holds = false, c.Err == nil && c.Status == wire.OK
	s.mayHold = s.mayHold || s.holds || c.Ran
	if b.release != nil {
		b.releaseOn(node)
	}
}

func (b *ballot) releaseOn(node int) {
	if s := &b.release.seats[node]; b.nodes[node].mayHold {
		s.send()
	} else {
		s.settle(wire.Result{})
		b.release.countSoon()
	}
}

// acquire leaves a failed attempt for the engine to undo, by calling it Partial.
func (q *Quorum) acquire(c *wire.Call) {
	b := &ballot{nodes: make([]standing, len(q.nodes))}
	q.ballots[holdID(c)] = b
	v := q.newVote(c, func(v *vote, final bool) (wire.Result, bool) {
		result, decided := q.judgeAcquire(v, final)
		if decided && result.Err == nil && result.Status == wire.OK && strings.Contains(c.Args[3], wire.FlagFenced) {
			q.fence(v, result)
			return result, false
		}
		b.lost = decided && result.Status == wire.Busy
		return result, decided
	})
	v.heard = b.heard
	b.request = wire.Call{Script: c.Script, Step: c.Step, Keys: c.Keys[:1], Args: v.seats[0].call.Args, Confirm: true}
	for i := range v.seats {
		if q.nodes[i].stalled(v.sentAt) {
			v.seats[i].settle(wire.Result{Err: errs.ErrSilent})
		} else {
			b.nodes[i].asking = true
			v.seats[i].send()
		}
	}
	v.countSoon()
}

func (q *Quorum) judgeAcquire(v *vote, final bool) (result wire.Result, decided bool) {
	granted := v.saying(wire.OK)
	switch {
	case granted >= q.majority:
		if err := q.doubled(v.call.Keys[0]); err != nil {
			result = wire.Result{Err: err, Permanent: true}
			break
		}
		token, settled := q.token(v)
		v.patient = !settled
		return wire.Result{Reply: wire.Reply{Status: wire.OK, Ints: []int64{token}}}, settled || final
	case v.blocks(v.saying(wire.Gone)):
		result.Status = wire.Gone
	case v.blocks(v.saying(wire.Deadlock)):
		result.Status = wire.Deadlock
	case v.failed(), final && v.answers() < q.majority:
		result = v.failure()
	case final, v.answers() >= q.majority && granted+v.pending() < q.majority:
		result.Reply = q.refusal(v)
	default:
		return result, false
	}
	result.Partial = true
	return result, true
}

// token is the one that a majority has from an enclosing hold, or else the highest on offer.
// A minority's may be the remains of an earlier hold.
func (q *Quorum) token(v *vote) (token int64, settled bool) {
	settled = true
	for i := range v.seats {
		s := &v.seats[i]
		if !s.said(wire.OK) {
			continue
		}
		offered := s.call.Int(wire.Token)
		if token = max(token, offered); s.call.Int(wire.Inherited) == 0 {
			continue
		}
		sharing := v.tally(func(s *seat) bool { return s.said(wire.OK) && s.call.Int(wire.Token) == offered })
		if sharing >= q.majority {
			return offered, true
		}
		settled = settled && sharing+v.pending() < q.majority
	}
	return token, settled
}

// refusal names a holder that has a majority. Without one the vote was split, and each rival
// tries again after a random pause.
func (q *Quorum) refusal(v *vote) wire.Reply {
	for i := range v.seats {
		s := &v.seats[i]
		if !s.said(wire.Busy) {
			continue
		}
		holder := s.call.Text(wire.Holder)
		if v.tally(func(s *seat) bool { return s.said(wire.Busy) && s.call.Text(wire.Holder) == holder }) >= q.majority {
			return wire.Reply{Status: wire.Busy, Ints: []int64{s.call.Int(wire.RetryMillis), 0, 0}, Texts: []string{holder}}
		}
	}
	pause := schedule.Backoff(0, splitPause, splitPause)
	return wire.Reply{Status: wire.Busy, Ints: []int64{pause.Milliseconds(), 0, 1}}
}

// fence takes over a won vote, and decides it once a majority has stored the token.
// The next holder's majority then includes one of them.
func (q *Quorum) fence(won *vote, grant wire.Result) {
	c := won.call
	won.call = nil
	q.scheduler.Cancel(&won.timer)
	grant.SentAt = won.sentAt

	v := q.newVote(c, func(v *vote, final bool) (wire.Result, bool) {
		if v.saying(wire.OK) >= q.majority {
			return grant, true
		}
		result := v.failure()
		result.Partial = true
		return result, final
	})
	args := []string{holdID(c), strconv.FormatInt(grant.Int(wire.Token), 10)}
	for i := range v.seats {
		s := &v.seats[i]
		if s.call.Step, s.call.Args = "fence", args; q.nodes[i].stalled(v.sentAt) {
			s.settle(wire.Result{Err: errs.ErrSilent})
		} else {
			s.send()
		}
	}
	v.countSoon()
}

// renew also takes the lock on nodes that refused it before, so that a hold won narrowly
// can outlive the loss of a node. Those count from the next renewal on.
func (q *Quorum) renew(c *wire.Call) {
	b := q.ballots[holdID(c)]
	v := q.newVote(c, func(v *vote, final bool) (wire.Result, bool) {
		if v.saying(wire.OK) >= q.majority {
			q.widen(b, v)
			return wire.Result{Reply: wire.Reply{Status: wire.OK}}, true
		}
		if v.blocks(v.saying(wire.Gone)) {
			return wire.Result{}, true
		}
		return v.failure(), final
	})
	v.heard = func(node int, c *wire.Call) {
		if b != nil && c.Err == nil {
			b.nodes[node].holds = c.Status == wire.OK
		}
	}
	for i := range v.seats {
		v.seats[i].send()
	}
}

func (q *Quorum) widen(b *ballot, renewal *vote) {
	if b == nil || b.release != nil {
		return
	}
	for i := range b.nodes {
		if s := &b.nodes[i]; !s.holds && !s.asking && !q.nodes[i].stalled(renewal.sentAt) && renewal.call.Args[2] != "0" {
			s.asking = true
			call := b.request
			call.Args = []string{call.Args[0], call.Args[1], renewal.call.Args[2]}
			call.Receiver = wire.ReceiverFunc(func(c *wire.Call) {
				q.mu.Lock()
				defer q.mu.Unlock()
				b.heard(i, c)
			})
			q.nodes[i].Send(&call)
		}
	}
}

// release answers once no majority can still have the hold, and goes on cleaning the other nodes.
func (q *Quorum) release(c *wire.Call) {
	b := q.ballots[holdID(c)]
	delete(q.ballots, holdID(c))
	if b == nil {
		b = &ballot{nodes: slices.Repeat([]standing{{mayHold: true}}, len(q.nodes))}
	}
	if b.lost {
		// Announcing the undo of a minority would wake the loser itself, again and again.
		c.Args[3] += wire.FlagQuiet
	}
	b.release = q.newVote(c, func(v *vote, final bool) (wire.Result, bool) {
		freed := v.tally(func(s *seat) bool { return s.said(wire.OK) || s.replied() && s.call.Ran })
		switch gone := v.answers() - freed; {
		case v.blocks(gone):
			return wire.Result{}, true
		case freed >= q.majority, v.answers() >= q.majority && final:
			return wire.Result{Reply: wire.Reply{Status: wire.OK}}, true
		}
		return v.failure(), final
	})
	for i := range b.nodes {
		if !b.nodes[i].asking {
			b.releaseOn(i)
		}
	}
}
