// Package rlocktest tests code that uses locks, with no Redis to install.
//
// [New] gives a test a real [rlock.Client] on a Redis of its own, miniredis, inside the test's
// process. The test can have a hold lost and Redis unreachable, and it fails if it leaves a hold
// unreleased. No socket is opened, so all of it works under [testing/synctest], where leases and
// renewals follow the fake clock.
package rlocktest

import (
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
)

const (
	// watchdog is shorter than in production, so that a test in real time soon sees a loss.
	watchdog = 3 * time.Second
	// leakGrace lets goroutines that end with the test's context release what they hold.
	leakGrace = 2 * time.Second
	pollPause = 5 * time.Millisecond
)

// TB is the part of [testing.TB] that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Server is one test's Redis. Call NewClient and Lose on the test's own goroutine: they can end it.
type Server struct {
	t     TB
	redis *embedded.Server

	mu      sync.Mutex
	clients []*rlock.Client
}

// New starts an empty Redis and returns a Client on it, as [Server.NewClient] makes one.
// Both are closed when the test ends. Under synctest, call it inside the bubble.
func New(t TB, opts ...rlock.ClientOption) (*rlock.Client, *Server) {
	t.Helper()
	s := &Server{t: t, redis: embedded.New()}
	t.Cleanup(func() {
		// A hold leaves its Client's list before its release is sent. Under synctest, any
		// sleep lasts until such a release has been answered.
		time.Sleep(pollPause)
		s.redis.Close()
	})
	return s.NewClient(opts...), s
}

// NewClient returns another Client, which stands for another process. Its watchdog period is
// 3 seconds unless opts set one.
//
// The test fails if it ends while the Client has an unreleased hold, even one that was lost.
// To leave a hold behind on purpose, make a Client yourself from [Server.Redis].
func (s *Server) NewClient(opts ...rlock.ClientOption) *rlock.Client {
	s.t.Helper()
	c, err := rlock.NewClient(s.Redis(), append([]rlock.ClientOption{rlock.WithWatchdog(watchdog)}, opts...)...)
	if err != nil {
		s.t.Fatalf("rlocktest: %v", err)
	}
	s.t.Cleanup(func() {
		s.t.Helper()
		s.reportLeaks(c)
		if err := c.Close(); err != nil {
			s.t.Errorf("rlocktest: %v", err)
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = append(s.clients, c)
	return c
}

// Redis returns the go-redis client that every Client of this server uses.
func (s *Server) Redis() *redis.Client { return s.redis.Client() }

// Disconnect makes Redis unreachable until [Server.Reconnect]. Calls fail with
// [rlock.ErrUnavailable], and holds are lost as their leases run out.
func (s *Server) Disconnect() { s.redis.SetReachable(false) }

// Reconnect ends an outage. Redis has kept its data, less what expired meanwhile.
func (s *Server) Reconnect() { s.redis.SetReachable(true) }

func (s *Server) reportLeaks(c *rlock.Client) {
	s.t.Helper()
	leaked := c.Holds()
	for end := time.Now().Add(leakGrace); len(leaked) > 0 && time.Now().Before(end); leaked = c.Holds() {
		time.Sleep(pollPause)
	}
	for _, hold := range leaked {
		s.t.Errorf("rlocktest: a hold of %s %q was never released (owner %q, label %q)", hold.Kind, hold.Name, hold.Owner, hold.Label)
	}
}
