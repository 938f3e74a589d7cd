package worker

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A waiter is listed before it has subscribed and made its second attempt, and those are not
// the cost of a grant. So a Drain pauses this long, and this long per waiter, before it starts.
const (
	settle          = 30 * time.Millisecond
	settlePerWaiter = 25 * time.Microsecond
)

// occupy seats a job's Holders, each on its own goroutine and all on a client of their own.
// They leave when the returned function is called, or else at the end of the job.
func (t *trial) occupy(job Job) (vacate func(), err error) {
	if job.Holders == 0 {
		return func() {}, nil
	}
	s, err := t.session()
	if err != nil {
		return nil, err
	}
	bind, err := s.binder(job.HolderKind)
	if err != nil {
		return nil, err
	}
	names := job.Goroutines
	if job.Naming == OneName {
		names = 1
	}

	stay, vacate := context.WithCancel(t.ctx)
	var seating, holding sync.WaitGroup
	for i := range names * job.Holders {
		seating.Add(1)
		seated := sync.OnceFunc(seating.Done)
		holding.Go(func() {
			defer seated()
			t.check(bind(job.nameFor(i%names))(t.ctx, t.guarded(job, func() {
				seated()
				<-stay.Done()
			})))
		})
	}
	t.atEnd(func() {
		vacate()
		holding.Wait()
	})
	seating.Wait()
	return vacate, nil
}

// prepareDrain queues a job's goroutines behind its holders. Running it lets them all through.
func (t *trial) prepareDrain(s *session, job Job) (func() Result, error) {
	if s.relock == nil {
		return nil, errors.New("only Relock tells when its waiters are in place")
	}
	bind, err := s.binder(job.Kind)
	if err != nil {
		return nil, err
	}
	vacate, err := t.occupy(job)
	if err != nil {
		return nil, err
	}

	var waiting sync.WaitGroup
	for i := range job.Goroutines {
		waiting.Go(func() {
			ctx, cancel := context.WithCancel(t.ctx)
			defer cancel()
			t.check(bind(job.nameFor(i))(ctx, t.guarded(job, func() {})))
		})
	}
	drain := func() Result {
		start := time.Now()
		vacate()
		waiting.Wait()
		return Result{Cycles: int64(job.Goroutines), Elapsed: time.Since(start)}
	}
	t.atEnd(func() { drain() })

	for len(s.relock.Waiters()) < job.Goroutines && t.ctx.Err() == nil {
		time.Sleep(settle)
	}
	time.Sleep(settle + time.Duration(job.Goroutines)*settlePerWaiter)
	return drain, nil
}
