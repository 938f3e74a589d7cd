// Package embedded runs miniredis inside this process, for the demo, the examples and rlocktest.
// It opens no socket, so it works under testing/synctest, and no other process can reach it.
package embedded

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// poolSize is large so that no call waits for a connection. go-redis times that wait with a
// recycled timer, and using one from another synctest bubble is fatal.
const poolSize = 4096

// started numbers the servers: Redlock tells its nodes apart by address.
var started atomic.Int64

// Server is an empty Redis whose keys expire with the clock.
type Server struct {
	mini   *miniredis.Miniredis
	client *redis.Client
	relays sync.WaitGroup

	mu          sync.Mutex
	unreachable bool
	conns       map[net.Conn]struct{} // the server's end of each open connection
}

// Start is New for a caller that needs only the client. Stop closes the client too.
func Start() (rdb *redis.Client, stop func()) {
	s := New()
	return s.Client(), s.Close
}

// New starts a Server.
func New() *Server {
	s := &Server{mini: miniredis.NewMiniRedis(), conns: map[net.Conn]struct{}{}}
	s.mini.ClockTTL(true)
	s.client = redis.NewClient(&redis.Options{
		Addr:     fmt.Sprintf("embedded-%d", started.Add(1)),
		Dialer:   s.dial,
		PoolSize: poolSize,
		// Otherwise go-redis looks the address up in DNS.
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return s
}

// Client reaches the server. Close closes it.
func (s *Server) Client() *redis.Client { return s.client }

// SetReachable with false breaks every connection, and each new one, until it is called with true.
// The data stays, and goes on expiring.
func (s *Server) SetReachable(reachable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreachable = !reachable
	if s.unreachable {
		for conn := range s.conns {
			conn.Close()
		}
	}
}

// Close stops the server and waits for its goroutines.
func (s *Server) Close() {
	_ = s.client.Close() // fails only if the caller has closed it already
	s.SetReachable(false)
	s.relays.Wait()
	s.mini.Close()
}

func (s *Server) dial(context.Context, string, string) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	near, far := net.Pipe()
	if s.unreachable {
		// Not a dial error: go-redis would go on returning one for a second after the outage.
		far.Close()
		return near, nil
	}
	backend, err := s.mini.Dial()
	if err != nil {
		return nil, err
	}
	s.conns[far] = struct{}{}
	s.relays.Go(func() {
		relay(far, backend)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, far)
	})
	return near, nil
}
