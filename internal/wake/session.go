package wake

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/wire"
)

// go-redis never waits for a pong, so a connection that has gone silent is ours to notice.
const (
	pingAfter = time.Second
	deadAfter = pingAfter + wire.Timeout
)

type verb int

const (
	subscribe verb = iota
	unsubscribe
	ping
)

type command struct {
	verb    verb
	channel string
}

// session is one subscriber connection. It is replaced on any failure, since go-redis's own
// reconnection loses sharded channels. Its fields are guarded by the hub's mutex.
type session struct {
	hub      *Hub
	node     *wire.Node
	serverID string
	cancel   context.CancelFunc
	ready    chan struct{}

	commands []command
	leaving  map[string]int // unsubscribes that Redis has yet to confirm
	topics   int
	heardAt  time.Time
	pinged   bool
	stopped  bool
}

func (h *Hub) startSession(node *wire.Node, now time.Time) *session {
	ctx, cancel := context.WithCancel(context.Background())
	s := &session{
		hub: h, node: node, serverID: node.ServerID(), cancel: cancel,
		ready: make(chan struct{}, 1), leaving: map[string]int{}, heardAt: now,
	}
	h.running.Go(func() {
		pubsub := node.Client().Subscribe(ctx)
		h.running.Go(func() { s.read(ctx, pubsub) })
		s.write(ctx, pubsub)
		_ = pubsub.Close() // the only way to unblock the reader
	})
	return s
}

func (s *session) request(verb verb, channel string) {
	if s.stopped {
		return
	}
	if verb == unsubscribe {
		s.leaving[channel]++
	}
	s.commands = append(s.commands, command{verb, channel})
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// stop leaves the session's topics for the next sweep to move.
func (s *session) stop() {
	if !s.stopped {
		s.stopped = true
		s.cancel()
		delete(s.hub.sessions, s.node)
	}
}

// check stops a session that is silent, or still on a master that has been replaced.
func (s *session) check(now time.Time) {
	switch quiet := now.Sub(s.heardAt); {
	case s.pinged && quiet > deadAfter, s.serverID != s.node.ServerID():
		s.stop()
	case !s.pinged && quiet > pingAfter:
		s.pinged = true
		s.request(ping, "")
	}
}

func (s *session) fail() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.stop()
}

func (s *session) write(ctx context.Context, pubsub *redis.PubSub) {
	join, leave := pubsub.Subscribe, pubsub.Unsubscribe
	if s.hub.link.Sharded() {
		join, leave = pubsub.SSubscribe, pubsub.SUnsubscribe
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.ready:
		}
		s.hub.mu.Lock()
		commands := s.commands
		s.commands = nil
		s.hub.mu.Unlock()

		// One channel a command: a foreign slot or a denied channel would fail the others.
		for _, c := range commands {
			var err error
			switch c.verb {
			case subscribe:
				err = join(ctx, c.channel)
			case unsubscribe:
				err = leave(ctx, c.channel)
			case ping:
				err = pubsub.Ping(ctx)
			}
			if err != nil || ctx.Err() != nil {
				s.fail()
				return
			}
		}
	}
}

func (s *session) read(ctx context.Context, pubsub *redis.PubSub) {
	for ctx.Err() == nil {
		message, err := pubsub.Receive(ctx)
		_, moved := redis.IsMovedError(err)
		if moved {
			s.hub.link.Reroute()
		}
		// A refusal names no channel. That one stays unconfirmed, so its waiters poll.
		if _, refused := errors.AsType[redis.Error](err); err != nil && (!refused || redis.IsAuthError(err)) {
			s.fail()
			return
		}
		wakeAll(s.hear(message))
	}
}

// hear returns the listeners that a message concerns.
func (s *session) hear(message any) []Listener {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.heardAt, s.pinged = time.Now(), false

	switch message := message.(type) {
	case *redis.Message:
		if t := s.hub.topics[message.Channel]; t != nil {
			return t.listeners
		}
	case *redis.Subscription:
		left := strings.HasSuffix(message.Kind, "unsubscribe")
		if left && s.leaving[message.Channel] > 0 {
			if s.leaving[message.Channel]--; s.leaving[message.Channel] == 0 {
				delete(s.leaving, message.Channel)
			}
		} else if t := s.hub.topics[message.Channel]; t != nil && t.session == s {
			if t.live = !left; left {
				s.hub.link.Reroute() // Redis ended the subscription, because the slot has moved
			}
			return t.listeners
		}
	}
	return nil
}
