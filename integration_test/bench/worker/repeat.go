package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// turnPoll is how often a process that has had its turn looks whether the other has begun.
const turnPoll = 2 * time.Millisecond

func (j Job) nameFor(goroutine int) string {
	if j.Naming == OneName {
		return j.Name
	}
	return fmt.Sprintf("%s:%d:%d", j.Name, j.Process, goroutine)
}

// guarded is a critical section that does work. On a contended name it checks exclusion.
func (t *trial) guarded(job Job, work func()) func(exclusive bool) {
	if job.Naming != OneName {
		return func(bool) { work() }
	}
	return func(exclusive bool) {
		t.check(t.section.enter(exclusive))
		work()
		t.section.leave(exclusive)
	}
}

func (t *trial) prepareRepeat(s *session) (func() Result, error) {
	if _, err := t.occupy(t.job); err != nil {
		return nil, err
	}
	if t.job.Bystanders > 0 {
		bystanders := t.job
		bystanders.Name, bystanders.Naming, bystanders.Goroutines = t.job.Name+":bystander", OwnNames, t.job.Bystanders
		bystanders.Holders, bystanders.HolderKind = 1, t.job.Kind
		if _, err := t.prepareDrain(s, bystanders); err != nil {
			return nil, err
		}
	}
	bind, err := s.binder(t.job.Kind)
	if err != nil {
		return nil, err
	}
	return func() Result {
		results := make([]Result, t.job.Goroutines)
		start := time.Now()
		var running sync.WaitGroup
		for i := range results {
			running.Go(func() { results[i] = t.repeat(bind, t.job.nameFor(i), start) })
		}
		running.Wait()
		total := Sum(results)
		total.Elapsed = time.Since(start)
		return total
	}, nil
}

// repeat lets the last cycle finish late, so that a starved goroutine's whole wait is seen.
func (t *trial) repeat(bind binder, name string, start time.Time) (result Result) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()

	var askedAt time.Duration
	inside := t.guarded(t.job, func() {
		result.WorstWait = max(result.WorstWait, time.Since(start)-askedAt)
		if t.job.Mode == TakeTurns {
			t.takeTurn(&result)
		} else {
			time.Sleep(t.job.Inside)
		}
	})
	run := bind(name)
	for askedAt = time.Since(start); ; {
		if t.job.Naming == FreshNames {
			run = bind(name + ":" + strconv.FormatInt(result.Cycles, 36))
		}
		if err := run(ctx, inside); err != nil {
			t.fail(err)
			return result
		}
		result.Cycles++
		for t.job.Mode == TakeTurns && t.section.lastHolder.Load() == t.holderID() && time.Since(start) < t.job.Duration {
			time.Sleep(turnPoll)
		}
		if askedAt = time.Since(start); askedAt >= t.job.Duration {
			return result
		}
		result.Timely++
	}
}

func (t *trial) holderID() int64 { return int64(t.job.Process) + 1 }

func (t *trial) takeTurn(result *Result) {
	if wakeUp, released := t.section.sinceLeft(); released {
		result.WakeUps = append(result.WakeUps, wakeUp)
	}
	t.section.lastHolder.Store(t.holderID())
	// The jitter keeps the release out of step with a rival that polls.
	time.Sleep(t.job.Inside + rand.N(turnPoll))
	t.section.leftAt.Store(time.Now().UnixNano())
}

// Sum joins the results of goroutines or processes that ran side by side.
func Sum(results []Result) (total Result) {
	for _, r := range results {
		total.Cycles += r.Cycles
		total.Timely += r.Timely
		total.Elapsed = max(total.Elapsed, r.Elapsed)
		total.WorstWait = max(total.WorstWait, r.WorstWait)
		total.WakeUps = append(total.WakeUps, r.WakeUps...)
		total.Compiling += r.Compiling
		if r.Kept != (Kept{}) {
			total.Kept = r.Kept
		}
	}
	return total
}
