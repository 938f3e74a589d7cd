package testbed

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	// adminTimeout is for a server that is running, if perhaps on a very busy machine.
	adminTimeout = 15 * time.Second
	// probeTimeout keeps a frozen server from holding up a question that others can answer.
	probeTimeout = 2 * time.Second
	// settleTimeout leaves room for several rounds of a split election.
	settleTimeout = time.Minute
)

// Group is several servers that end together.
type Group []*Server

// LaunchGroup starts n independent servers, as Redlock needs.
func LaunchGroup(n int, args ...string) (Group, error) {
	var group Group
	for range n {
		server, err := Launch(args...)
		if err != nil {
			group.Close()
			return nil, err
		}
		group = append(group, server)
	}
	return group, nil
}

// StartGroup is LaunchGroup for a test.
func StartGroup(t testing.TB, n int, args ...string) Group {
	t.Helper()
	return startTopology(t, func() (Group, error) { return LaunchGroup(n, args...) })
}

// Addrs lists the servers' addresses.
func (g Group) Addrs() []string {
	addrs := make([]string, len(g))
	for i, server := range g {
		addrs[i] = server.Addr()
	}
	return addrs
}

// Without returns the group less some of its servers.
func (g Group) Without(servers ...*Server) Group {
	return slices.DeleteFunc(slices.Clone(g), func(s *Server) bool { return slices.Contains(servers, s) })
}

// Close ends every server.
func (g Group) Close() {
	for _, server := range g {
		server.Close()
	}
}

func (g Group) at(addr string) (*Server, error) {
	if i := slices.Index(g.Addrs(), addr); i >= 0 {
		return g[i], nil
	}
	return nil, fmt.Errorf("no server of ours is at %s", addr)
}

// each stops at the first error.
func (g Group) each(do func(*Server) error) error {
	for _, server := range g {
		if err := do(server); err != nil {
			return fmt.Errorf("%s: %w", server.Addr(), err)
		}
	}
	return nil
}

func startTopology[T interface{ Close() }](t testing.TB, launch func() (T, error)) T {
	t.Helper()
	NeedRealServer(t)
	topology, err := launch()
	require.NoError(t, err)
	t.Cleanup(topology.Close)
	return topology
}

func admin(server *Server, args ...any) *redis.Cmd { return send(server, adminTimeout, args) }

func probe(server *Server, args ...any) *redis.Cmd { return send(server, probeTimeout, args) }

// send uses a connection of its own, so a restart leaves nothing stale.
func send(server *Server, timeout time.Duration, args []any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{
		Addr: server.Addr(), Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: timeout, ReadTimeout: timeout,
	})
	defer client.Close()
	return client.Do(context.Background(), args...)
}

// expect fails unless the command's reply contains want.
func expect(server *Server, want string, args ...any) error {
	reply, err := admin(server, args...).Text()
	if err == nil && !strings.Contains(reply, want) {
		err = fmt.Errorf("%v on %s lacks %q", args, server.Addr(), want)
	}
	return err
}

func hostPort(server *Server) (host, port string) {
	host, port, _ = net.SplitHostPort(server.Addr())
	return host, port
}

// settle repeats check until it passes.
func settle(what string, check func() error) error {
	for deadline := time.Now().Add(settleTimeout); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}
