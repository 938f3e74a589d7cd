package wire

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
)

// firstContacts is how many attempts may fail, without one answer ever, before the
// address is taken to be wrong.
const firstContacts = 3

// passing are the refusals that a failover, a restart or a resharding brings and takes away.
var passing = []string{
	"LOADING", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "NOREPLICAS", "BUSY ", "UNBLOCKED",
	"MOVED ", "ASK ", "NOSCRIPT", "max number of clients", "non local key", "cluster is down",
	"with replica instances", // WAIT, on a master that has just been demoted
}

// RetryPause is the pause after a call's nth failure in a row, counting from 0.
func RetryPause(failures int) time.Duration {
	return schedule.Backoff(failures, 5*time.Millisecond, 250*time.Millisecond)
}

// failure is what an error says about the calls that it hit.
type failure struct {
	err       error
	permanent bool
	ran       bool
	stray     bool
}

func mayPass(message string) bool {
	for _, text := range passing {
		if strings.Contains(message, text) {
			return true
		}
	}
	return false
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

// missContact counts attempts that overlap as one. round is the count when the attempt began.
func (l *Link) missContact(round int32) { l.missedContacts.CompareAndSwap(round, round+1) }

// stepFailure judges an error raised inside a step, which may have written before it.
func stepFailure(message string) failure {
	if _, reason, ok := strings.Cut(message, "INVALID "); ok {
		return failure{err: errs.Because(errs.ErrInvalid, reason), permanent: true}
	}
	if strings.Contains(message, "WRONGTYPE") {
		return failure{err: errs.Invalidf("the name holds other data, or another kind of lock"), permanent: true}
	}
	return failure{err: errs.Unavailable(errors.New(message)), permanent: !mayPass(message), ran: true}
}

// sendFailure judges an error that stopped a whole script.
func (l *Link) sendFailure(err error) failure {
	f := failure{err: errs.Unavailable(err)}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		// That context was the attempt's, and must not pass for the caller's.
		f.err = errs.Because(errs.ErrSilent, err.Error())
	}
	if isRefusal(err) {
		f.permanent = !mayPass(err.Error())
		return f
	}
	op, _ := errors.AsType[*net.OpError](err)
	undialled := op != nil && op.Op == "dial"
	closed := errors.Is(err, redis.ErrClosed)
	f.permanent = closed || !l.reached.Load() && (undialled || l.missedContacts.Load() >= firstContacts)
	f.stray = !undialled && !closed && !errors.Is(err, redis.ErrPoolTimeout) && !errors.Is(err, redis.ErrPoolExhausted)
	f.ran = f.stray
	return f
}

// fail ends a call with an error, or schedules its next attempt.
func (l *Link) fail(c *Call, f failure) {
	c.Err, c.Permanent = f.err, f.permanent
	c.Ran, c.Stray = c.Ran || f.ran, c.Stray || f.stray
	c.asking, c.redirects = false, 0

	now := time.Now()
	if c.retry == nil {
		c.retry = &retry{link: l, call: c, since: now}
	}
	until := c.RetryUntil
	// A slot on the move is no outage, so even a single attempt waits for it.
	if until.IsZero() && redis.IsTryAgainError(f.err) {
		until = c.retry.since.Add(Patience)
	}
	next := now.Add(RetryPause(c.retry.count))
	// However long the first attempt took, a lost request is sent once more.
	spent := next.After(until) && (until.IsZero() || c.retry.count > 0)
	if f.permanent || spent || !l.postpone(c.retry, next) {
		c.finish()
	}
}

// postpone reports false if the Link is closed and the call is not one that outlives that.
func (l *Link) postpone(r *retry, at time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Closed() && (r.call.Background || r.call.RetryUntil.IsZero()) {
		return false
	}
	r.count++
	l.retries[r] = struct{}{}
	l.scheduler.Set(&r.task, at, r)
	return true
}

// Due sends the call again, unless Close has already.
func (r *retry) Due() {
	r.link.mu.Lock()
	_, pending := r.link.retries[r]
	delete(r.link.retries, r)
	r.link.scheduler.Cancel(&r.task)
	r.link.mu.Unlock()
	if pending {
		r.link.Send(r.call)
	}
}
