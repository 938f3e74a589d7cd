// Package schedule runs a Client's renewals, deadlines and retries from one timer,
// so that a lock costs no goroutine.
package schedule

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/relock-go/relock/internal/pqueue"
)

// Runner is what a Task runs. Due must not block. It can be called just after the task was
// moved or cancelled, so it decides from its own state what is to be done.
type Runner interface{ Due() }

// Task is one pending run. The zero Task is not scheduled.
type Task = pqueue.Entry[Runner]

// Scheduler runs tasks when they are due.
type Scheduler struct {
	epoch time.Time

	mu    sync.Mutex
	tasks pqueue.Queue[Runner]
	timer *time.Timer
	armed bool
	alarm time.Duration // since epoch; no task is earlier while armed
}

// New returns an idle Scheduler.
func New() *Scheduler { return &Scheduler{epoch: time.Now()} }

// Set schedules a task, or moves it.
func (s *Scheduler) Set(task *Task, at time.Time, runner Runner) {
	offset := at.Sub(s.epoch)
	s.mu.Lock()
	defer s.mu.Unlock()
	task.Value = runner
	s.tasks.Set(task, int64(offset))
	if !s.armed || offset < s.alarm {
		s.arm(offset)
	}
}

// Cancel unschedules a task. The timer is left to find that out: most holds end long before
// their first renewal, and resetting it for each would cost more.
func (s *Scheduler) Cancel(task *Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks.Remove(task)
}

// Align moves a time back to a multiple of step, so that nearby tasks run together.
func (s *Scheduler) Align(at time.Time, step time.Duration) time.Time {
	return at.Add(-(at.Sub(s.epoch) % step))
}

// Rest stops the timer if nothing is scheduled. The Scheduler stays usable.
func (s *Scheduler) Rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.armed && s.tasks.Len() == 0 {
		s.timer.Stop()
		s.armed = false
	}
}

func (s *Scheduler) arm(offset time.Duration) {
	s.armed, s.alarm = true, offset
	if wait := offset - time.Since(s.epoch); s.timer == nil {
		s.timer = time.AfterFunc(wait, s.run)
	} else {
		s.timer.Reset(wait)
	}
}

func (s *Scheduler) run() {
	for runner := s.nextDue(); runner != nil; runner = s.nextDue() {
		runner.Due()
	}
}

func (s *Scheduler) nextDue() Runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	task := s.tasks.First()
	if task == nil {
		s.armed = false
		return nil
	}
	if at := time.Duration(task.Key()); at > time.Since(s.epoch) {
		s.arm(at)
		return nil
	}
	s.tasks.Remove(task)
	return task.Value
}

// Backoff is the pause before a retry: first doubled for each earlier one, up to limit,
// less up to half at random so that rivals drift apart.
func Backoff(retries int, first, limit time.Duration) time.Duration {
	pause := min(first<<min(retries, 16), limit)
	return pause - rand.N(pause/2+1)
}
