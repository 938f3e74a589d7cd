// Package wake turns pub/sub messages into hints for waiters, over one connection to each node.
package wake

import (
	"slices"
	"sync"
	"time"

	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wire"
)

const (
	sweepInterval = 250 * time.Millisecond
	// linger keeps a subscription for the next waiter.
	linger = 500 * time.Millisecond
	// A subscription that is not confirmed is asked for again, ever less often.
	firstResubscribe = time.Second
	lastResubscribe  = 30 * time.Second
)

// Listener is woken by each message, and whenever its subscription starts or stops working.
// Wake must not block.
type Listener interface{ Wake() }

// Hub keeps the subscriptions of one Link.
type Hub struct {
	link      *wire.Link
	scheduler *schedule.Scheduler
	running   sync.WaitGroup

	mu       sync.Mutex // never held while a Listener runs
	topics   map[string]*topic
	sessions map[*wire.Node]*session
	sweep    schedule.Task
	sweeping bool
	closed   bool
}

type topic struct {
	channel   string
	key       string     // decides the node
	listeners []Listener // replaced, never changed in place
	session   *session
	live      bool
	idleSince time.Time
	attempts  int
	retryAt   time.Time
}

// NewHub does no I/O.
func NewHub(link *wire.Link, scheduler *schedule.Scheduler) *Hub {
	return &Hub{link: link, scheduler: scheduler, topics: map[string]*topic{}, sessions: map[*wire.Node]*session{}}
}

// Listen adds a listener to a channel of the lock at key. It never blocks.
func (h *Hub) Listen(key, channel string, listener Listener) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return
	}
	t := h.topics[channel]
	if t == nil {
		t = &topic{channel: channel, key: key}
		h.topics[channel] = t
		h.attach(t, time.Now())
	}
	t.listeners = append(slices.Clip(t.listeners), listener)
	if !h.sweeping {
		h.sweeping = true
		h.scheduler.Set(&h.sweep, time.Now().Add(sweepInterval), h)
	}
}

// Leave undoes Listen.
func (h *Hub) Leave(channel string, listener Listener) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[channel]; t != nil {
		t.listeners = slices.DeleteFunc(slices.Clone(t.listeners), func(l Listener) bool { return l == listener })
		t.idleSince = time.Now()
	}
}

// Live reports whether Redis has confirmed a subscription to the channel.
func (h *Hub) Live(channel string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.topics[channel]
	return t != nil && t.live
}

// Close ends every subscription and waits for the connections' goroutines.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.scheduler.Cancel(&h.sweep)
	for _, s := range h.sessions {
		s.stop()
	}
	clear(h.topics)
	h.mu.Unlock()
	h.running.Wait()
}

func (h *Hub) attach(t *topic, now time.Time) {
	node := h.link.NodeFor(t.key)
	if node == nil {
		return
	}
	if h.sessions[node] == nil {
		h.sessions[node] = h.startSession(node, now)
	}
	t.session = h.sessions[node]
	t.session.topics++
	t.session.request(subscribe, t.channel)
	t.retryAt = now.Add(schedule.Backoff(t.attempts, firstResubscribe, lastResubscribe))
	t.attempts++
}

// detach returns the listeners that must learn that they can no longer hear.
func (h *Hub) detach(t *topic) (deafened []Listener) {
	if t.session != nil {
		t.session.topics--
		t.session.request(unsubscribe, t.channel)
	}
	if t.live {
		deafened = t.listeners
	}
	t.session, t.live = nil, false
	return deafened
}

// Due drops what is idle or dead, and subscribes again wherever that is needed.
func (h *Hub) Due() {
	h.mu.Lock()
	now := time.Now()
	for _, s := range h.sessions {
		s.check(now)
	}
	var deafened []Listener
	for channel, t := range h.topics {
		switch {
		case len(t.listeners) == 0 && now.Sub(t.idleSince) >= linger:
			h.detach(t)
			delete(h.topics, channel)
		case t.session == nil || t.session.stopped || t.session.node != h.link.NodeFor(t.key):
			deafened = append(deafened, h.detach(t)...)
			t.attempts = 0
			h.attach(t, now)
		case !t.live && now.After(t.retryAt):
			h.detach(t)
			h.attach(t, now)
		}
	}
	for _, s := range h.sessions {
		if s.topics == 0 {
			s.stop()
		}
	}
	if h.sweeping = len(h.topics) > 0; h.sweeping {
		h.scheduler.Set(&h.sweep, now.Add(sweepInterval), h)
	}
	h.mu.Unlock()
	wakeAll(deafened)
}

func wakeAll(listeners []Listener) {
	for _, l := range listeners {
		l.Wake()
	}
}
