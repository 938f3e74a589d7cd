package testbed

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 30 * time.Second
	realServer   = "redis-server on PATH, or its path in " + binaryVariable
)

// Server is a Redis server that belongs to one test or command. Freeze, Thaw,
// Kill and Restart need a process, so a server from StartReal or Launch.
type Server struct {
	addr    string
	process *process // nil for a container and for miniredis
	close   func()
}

// Start gives the test a server of the best kind there is: a redis-server
// process, else a container, else miniredis. Arguments are redis-server's;
// miniredis cannot honour them, so there they skip the test.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	switch {
	case HasRealServer():
		return StartReal(t, args...)
	case dockerPool() != nil:
		return startContainer(t, args)
	case len(args) > 0:
		Skip(t, realServer)
	}
	embedded := miniredis.RunT(t)
	embedded.ClockTTL(true)
	return &Server{addr: embedded.Addr(), close: embedded.Close}
}

// StartReal gives the test a redis-server process, or skips it.
func StartReal(t testing.TB, args ...string) *Server {
	t.Helper()
	NeedRealServer(t)
	server, err := Launch(args...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// NeedRealServer skips the test unless Launch has a program to run.
func NeedRealServer(t testing.TB) {
	t.Helper()
	if !HasRealServer() {
		Skip(t, realServer)
	}
}

// Launch starts a redis-server process that saves nothing, and waits until it
// answers. It has a directory and an empty configuration file of its own, so
// "--sentinel" and "--cluster-enabled" work as arguments.
func Launch(args ...string) (*Server, error) {
	p, err := newProcess(args)
	if err != nil {
		return nil, err
	}
	server := &Server{addr: p.port.Addr(), process: p, close: sync.OnceFunc(p.remove)}
	if err := p.start(); err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

// Addr returns the server's host and port, which a restart keeps.
func (s *Server) Addr() string { return s.addr }

// Redis returns a new client with default options, closed when the test ends.
func (s *Server) Redis(t testing.TB) *redis.Client {
	return Connect(t, &redis.Options{Addr: s.addr})
}

// Connect returns a new client, closed when the test ends.
func Connect(t testing.TB, options *redis.Options) *redis.Client {
	rdb := redis.NewClient(options)
	t.Cleanup(func() { rdb.Close() })
	return rdb
}

// Freeze stops the process: connections stay open and nothing answers.
func (s *Server) Freeze() { s.process.signal(freezeSignal) }

// Thaw resumes a frozen process, which then runs what was sent meanwhile.
func (s *Server) Thaw() { s.process.signal(thawSignal) }

// Kill ends the process without warning, and returns once it has gone.
func (s *Server) Kill() { s.process.kill() }

// Restart kills the process if it runs, and starts it with the same port,
// directory and arguments. Its data is gone unless those arguments save it.
func (s *Server) Restart() error {
	s.process.kill()
	return s.process.start()
}

// Close ends the server and removes its files.
func (s *Server) Close() { s.close() }

// awaitAnswer waits for any reply to PING but LOADING, since a server that
// wants a password is up too.
func awaitAnswer(addr string, exited <-chan struct{}) error {
	timeout := time.After(startTimeout)
	for {
		reply, err := ping(addr)
		if err == nil && !strings.HasPrefix(reply, "-LOADING") {
			return nil
		}
		select {
		case <-exited:
			return errors.New("it exited")
		case <-timeout:
			return fmt.Errorf("no answer in %v (reply %q): %w", startTimeout, reply, err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func ping(addr string) (string, error) {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return "", err
	}
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return "", err
	}
	return bufio.NewReader(conn).ReadString('\n')
}
