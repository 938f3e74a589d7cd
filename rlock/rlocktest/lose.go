package rlocktest

import (
	"context"
	"slices"
	"time"

	"github.com/relock-go/relock/rlock"
)

// Lose removes every current hold of a name from Redis, as a failover or an operator might.
// It returns once their holders have been told, which takes up to a third of the watchdog period:
// their contexts have ended and their holds report [rlock.ErrLost].
//
// It fails the test if none of this server's Clients holds the name, or if Redis is disconnected.
// It does not apply to a Redlock, which survives the loss of one server.
func (s *Server) Lose(name string) {
	s.t.Helper()
	s.mu.Lock()
	clients := slices.Clone(s.clients)
	s.mu.Unlock()

	// Under synctest the clock must move, or a hold granted next could equal one listed here.
	time.Sleep(time.Nanosecond)

	// Everyone is listed before anything is broken, to spare the waiters who then get in.
	var losses []loss
	for _, c := range clients {
		if holds := liveHolds(c, name); len(holds) > 0 {
			info, err := c.Inspect(context.Background(), name)
			if err != nil {
				s.t.Fatalf("rlocktest: %v", err)
			}
			if info.Truncated {
				s.t.Fatalf("rlocktest: %q has more holders than Lose can list", name)
			}
			losses = append(losses, loss{c, name, holds, info.Holders})
		}
	}
	if len(losses) == 0 {
		s.t.Fatalf("rlocktest: cannot lose %q: nobody holds it", name)
	}
	for _, l := range losses {
		if err := l.inflict(); err != nil {
			s.t.Fatalf("rlocktest: %v", err)
		}
	}
	for slices.ContainsFunc(losses, loss.unnoticed) {
		time.Sleep(pollPause)
	}
}

// loss is what one Client is about to lose. Clients with different prefixes see different holders.
type loss struct {
	client  *rlock.Client
	name    string
	holds   []rlock.Activity
	holders []rlock.Holder
}

func (l loss) inflict() error {
	for _, holder := range l.holders {
		if _, err := l.client.Break(context.Background(), l.name, holder); err != nil {
			return err
		}
	}
	return nil
}

func (l loss) unnoticed() bool {
	return slices.ContainsFunc(liveHolds(l.client, l.name), func(hold rlock.Activity) bool {
		return slices.Contains(l.holds, hold)
	})
}

func liveHolds(c *rlock.Client, name string) []rlock.Activity {
	return slices.DeleteFunc(c.Holds(), func(hold rlock.Activity) bool {
		return hold.Name != name || hold.Err != nil || hold.Kind == rlock.KindRedlock
	})
}
