package wire

import (
	"runtime"
	"sync"
	"time"
)

const (
	// Two senders keep a near server busy, and more would only make the batches smaller.
	// The others join in when a batch takes longer than nearTrip.
	nearSenders = 2
	nearTrip    = 600 * time.Microsecond
	// gatherYields bounds how often a sender lets the callers it has just answered go first.
	gatherYields = 16
	// workerLinger is how long a worker waits for more calls before it ends.
	workerLinger = time.Second
)

// lane is group commit: a queue that a few workers empty a batch at a time, with no timer.
type lane struct {
	limit int
	// batchCost bounds a batch, and so how long it keeps Redis from its other clients.
	batchCost int
	closed    <-chan struct{}
	// send does a batch's I/O, calls deliver, and then finishes the calls.
	send    func(batch []*Call, deliver func())
	deliver func()
	wake    chan struct{}

	mu      sync.Mutex
	queue   []*Call
	active  int // senders with a batch, or on their way to the queue
	coming  int // those on their way: a new call needs no other
	parked  int
	workers int
	drained sync.Cond
	sentAt  time.Time // of the latest batch
	slow    bool
}

func newLane(limit, batchCost int, closed <-chan struct{}, send func([]*Call, func())) *lane {
	l := &lane{limit: limit, batchCost: batchCost, closed: closed, send: send, wake: make(chan struct{}, limit)}
	l.drained.L = &l.mu
	l.deliver = func() {
		l.mu.Lock()
		l.coming++
		l.mu.Unlock()
	}
	return l
}

func (l *lane) push(c *Call) {
	l.mu.Lock()
	l.queue = append(l.queue, c)
	l.summon()
	l.mu.Unlock()
}

// run sends a call on the caller's goroutine if the lane is idle, and queues it otherwise.
func (l *lane) run(c *Call) {
	l.mu.Lock()
	l.queue = append(l.queue, c)
	if l.active == 0 {
		l.active++
		l.sendBatch()
		l.coming--
		l.active--
		l.drained.Broadcast()
	}
	l.summon()
	l.mu.Unlock()
}

// summon makes sure that somebody will come for what is queued.
func (l *lane) summon() {
	if len(l.queue) == 0 || l.coming > 0 || l.active == l.limit {
		return
	}
	if l.active >= nearSenders && !l.slow && time.Since(l.sentAt) < nearTrip {
		return
	}
	l.active++
	l.coming++
	if l.parked > 0 {
		l.parked--
		l.wake <- struct{}{}
	} else {
		l.workers++
		go l.work()
	}
}

// sendBatch is entered and left with the mutex held, and leaves the sender counted as coming.
func (l *lane) sendBatch() {
	batch, sentAt := l.take(), time.Now()
	l.sentAt = sentAt
	l.summon()
	l.mu.Unlock()
	l.send(batch, l.deliver)
	l.mu.Lock()
	l.slow = time.Since(sentAt) > nearTrip
	// Callers that were answered together tend to call again at once, and can leave together too.
	for yields := 0; yields < gatherYields && len(batch) > 2 && len(l.queue) <= len(batch)/2; yields++ {
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
}

// take never splits a chain, and never returns an empty batch from a queue with calls in it.
func (l *lane) take() []*Call {
	batch := make([]*Call, 0, min(len(l.queue)+1, l.batchCost))
	taken := 0
	for cost := 0; taken < len(l.queue) && cost < l.batchCost; taken++ {
		for c := l.queue[taken]; c != nil; {
			batch, cost = append(batch, c), cost+c.cost()
			c, c.Next = c.Next, nil
		}
	}
	clear(l.queue[:taken])
	if taken == len(l.queue) {
		l.queue = l.queue[:0]
	} else {
		l.queue = l.queue[taken:]
	}
	return batch
}

// takeAll empties the queue.
func (l *lane) takeAll() (calls []*Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		calls = append(calls, l.take()...)
	}
	return calls
}

func (l *lane) work() {
	linger := time.NewTimer(workerLinger)
	defer linger.Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	for summoned := true; summoned; summoned = l.park(linger) {
		for l.coming--; len(l.queue) > 0; l.coming-- {
			l.sendBatch()
		}
		l.active--
	}
	l.workers--
	l.drained.Broadcast()
}

// park waits to be summoned. A worker still parked when its timer fires ends; the timer is not
// restarted for each batch, which would cost a lone caller more than a new goroutine now and then.
func (l *lane) park(linger *time.Timer) (summoned bool) {
	l.parked++
	l.mu.Unlock()
	select {
	case <-l.wake:
		l.mu.Lock()
		return true
	case <-linger.C:
	case <-l.closed:
	}
	l.mu.Lock()
	if l.parked > 0 {
		l.parked--
		return false
	}
	<-l.wake // summoned meanwhile
	linger.Reset(workerLinger)
	return true
}

// drain waits for the senders of a closed lane to end, and reports whether there were any.
func (l *lane) drain() (waited bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.workers > 0 || l.active > 0 {
		waited = true
		l.drained.Wait()
	}
	return waited
}
