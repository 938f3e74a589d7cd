package quorum

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

const (
	// nodeTimeout is how long a vote waits when no majority has answered.
	nodeTimeout = time.Second
	// stragglerWait is how much longer it waits once a majority has, but they disagree.
	stragglerWait = 100 * time.Millisecond
)

// vote is one call put to the nodes. It is guarded by the quorum's mutex.
type vote struct {
	quorum *Quorum
	call   *wire.Call // nil once decided
	sentAt time.Time
	seats  []seat
	timer  schedule.Task
	hurry  bool
	// patient says that the slow nodes' answers could still reverse the result.
	patient bool
	// decide returns the call's result if the answers so far settle it, as they must when final.
	decide func(v *vote, final bool) (wire.Result, bool)
	// heard, if set, sees each answer, also after the decision.
	heard func(node int, c *wire.Call)
}

// seat is one node's part in a vote.
type seat struct {
	vote     *vote
	node     int
	call     wire.Call
	answered bool
}

func (q *Quorum) newVote(c *wire.Call, decide func(*vote, bool) (wire.Result, bool)) *vote {
	v := &vote{quorum: q, call: c, sentAt: time.Now(), seats: make([]seat, len(q.nodes)), decide: decide}
	// The sender may reuse its arguments after the decision, while slow nodes still need them.
	args := slices.Clone(c.Args)
	for i := range v.seats {
		s := &v.seats[i]
		s.vote, s.node = v, i
		s.call = wire.Call{
			Script: c.Script, Step: c.Step, Keys: c.Keys, Args: args,
			Confirm: c.Confirm, Background: c.Background, RetryUntil: c.RetryUntil, Receiver: s,
		}
	}
	q.scheduler.Set(&v.timer, later(v.sentAt.Add(nodeTimeout), earlier(c.RetryUntil, v.sentAt.Add(wire.Patience))), v)
	return v
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (s *seat) send() {
	n := s.vote.quorum.nodes[s.node]
	if n.outstanding++; n.outstanding == 1 {
		n.progressAt = s.vote.sentAt
	}
	n.Send(&s.call)
}

// settle answers for a node without asking it.
func (s *seat) settle(result wire.Result) { s.call.Result, s.answered = result, true }

// stalled reports whether a node has stopped answering. Sending it more would only pile up.
func (n *node) stalled(now time.Time) bool {
	return n.outstanding > 0 && now.Sub(n.progressAt) > nodeTimeout
}

// Answered takes one node's result.
func (s *seat) Answered(c *wire.Call) {
	v, q := s.vote, s.vote.quorum
	q.mu.Lock()
	n := q.nodes[s.node]
	n.outstanding--
	n.progressAt = time.Now()
	s.answered = true
	if v.heard != nil {
		v.heard(s.node, c)
	}
	v.count(false)
}

// Due ends the wait for the slow nodes.
func (v *vote) Due() {
	v.quorum.mu.Lock()
	v.count(true)
}

// count is entered with the mutex held, and releases it before it tells the sender.
func (v *vote) count(timedOut bool) {
	q, c := v.quorum, v.call
	if c == nil {
		q.mu.Unlock()
		return
	}
	result, decided := v.decide(v, timedOut || v.pending() == 0)
	if decided {
		v.call = nil
		q.scheduler.Cancel(&v.timer)
	} else if !v.hurry && !v.patient && v.answers() >= q.majority {
		v.hurry = true
		q.scheduler.Set(&v.timer, time.Now().Add(stragglerWait), v)
	}
	q.mu.Unlock()

	if decided {
		if c.Result = result; result.SentAt.IsZero() {
			c.SentAt = v.sentAt
		}
		if c.Receiver != nil {
			c.Receiver.Answered(c)
		}
	}
}

// countSoon decides a vote in which no node may have been asked. Send must not call a Receiver itself.
func (v *vote) countSoon() {
	if v.pending() == 0 {
		v.quorum.scheduler.Set(&v.timer, v.sentAt, v)
	}
}

func (v *vote) tally(counts func(*seat) bool) (n int) {
	for i := range v.seats {
		if counts(&v.seats[i]) {
			n++
		}
	}
	return n
}

func (s *seat) replied() bool { return s.answered && s.call.Err == nil }

func (s *seat) said(status wire.Status) bool { return s.replied() && s.call.Status == status }

func (v *vote) pending() int { return v.tally(func(s *seat) bool { return !s.answered }) }

func (v *vote) answers() int { return v.tally((*seat).replied) }

func (v *vote) saying(status wire.Status) int {
	return v.tally(func(s *seat) bool { return s.said(status) })
}

// blocks reports whether so many nodes leave no majority among the rest.
func (v *vote) blocks(nodes int) bool { return len(v.seats)-nodes < v.quorum.majority }

// failure is the result when no majority can answer, with each node's cause.
func (v *vote) failure() wire.Result {
	short := &shortfall{needed: v.quorum.majority}
	var invalid error
	invalids, permanents := 0, 0
	for i := range v.seats {
		s, cause := &v.seats[i], errs.ErrSilent
		if s.answered {
			if cause = s.call.Err; cause == nil {
				continue
			}
			if s.call.Permanent {
				permanents++
			}
		}
		if errors.Is(cause, errs.ErrInvalid) {
			invalid, cause = cause, errors.New(cause.Error())
			invalids++
		}
		short.addresses, short.causes = append(short.addresses, v.quorum.nodes[i].Address()), append(short.causes, cause)
	}
	if v.blocks(invalids) {
		return wire.Result{Err: invalid, Permanent: true}
	}
	return wire.Result{Err: short, Permanent: v.blocks(permanents)}
}

func (v *vote) failed() bool {
	return v.blocks(v.tally(func(s *seat) bool { return s.answered && s.call.Err != nil }))
}

// query answers with the highest first number that a majority has reached.
func (q *Quorum) query(c *wire.Call) {
	v := q.newVote(c, func(v *vote, final bool) (wire.Result, bool) {
		var replies []wire.Reply
		for i := range v.seats {
			if v.seats[i].replied() {
				replies = append(replies, v.seats[i].call.Reply)
			}
		}
		if len(replies) < q.majority {
			return v.failure(), final || v.failed()
		}
		slices.SortFunc(replies, func(a, b wire.Reply) int { return cmp.Compare(b.Int(0), a.Int(0)) })
		highest, reached := replies[0].Int(0), replies[q.majority-1].Int(0)
		v.patient = highest > reached && (reached == 0 || c.Step == wire.Depth || c.Step == wire.LastToken)
		stray := v.tally(func(s *seat) bool { return !s.answered || s.call.Stray }) > 0
		return wire.Result{Reply: replies[q.majority-1], Stray: stray}, final
	})
	for i := range v.seats {
		v.seats[i].send()
	}
}
