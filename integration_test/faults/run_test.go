//go:build linux || darwin

package faults

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	// watchdog is short enough for leases to run out during a fault.
	watchdog = 4 * time.Second
	// failoverWatchdog lets a hold outlive a failover, so that its loss would show. A third of it,
	// for which a deposed master is distrusted, outlasts Sentinel's announcement of the new one.
	failoverWatchdog = 9 * time.Second
	// patience bounds each wait for something that must happen.
	patience = time.Minute
)

// run is some client processes on one topology.
type run struct {
	t *testing.T
	topology
	settings
	dir     string
	seats   []*seat
	started []*client
}

// seat is a place for one client process at a time, with its own proxy for each server.
type seat struct {
	proxies []*testbed.Proxy
	routes  map[string]string

	mu     sync.Mutex // guards client, and is held while it is frozen
	client *client
}

func newRun(t *testing.T, top topology, roles []role) *run {
	r := &run{
		t: t, topology: top, dir: t.TempDir(),
		settings: settings{Deployments: top.deployments, Roles: roles, Pace: *pace, Watchdog: top.watchdog},
	}
	t.Cleanup(func() {
		for _, c := range r.started {
			c.signal(syscall.SIGKILL)
			<-c.exited
		}
	})
	return r
}

func (r *run) addClient() *client {
	s := &seat{routes: map[string]string{}}
	for _, addr := range r.nodes.Addrs() {
		proxy := testbed.NewProxy(r.t, addr)
		s.proxies, s.routes[addr] = append(s.proxies, proxy), proxy.Addr()
	}
	for _, addr := range r.sentinels.Addrs() {
		s.routes[addr] = addr
	}
	r.seats = append(r.seats, s)
	require.NoError(r.t, r.fill(s))
	return s.client
}

func (r *run) fill(s *seat) error {
	id := fmt.Sprint("client", len(r.started))
	c, err := startClient(job{
		settings: r.settings, ID: id, Seed: *seed<<16 + uint64(len(r.started)),
		Journal: filepath.Join(r.dir, id), Routes: s.routes,
	})
	if err == nil {
		s.client, r.started = c, append(r.started, c)
	}
	return err
}

// poll repeats check until it passes or patience runs out.
func poll(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// awaitOp returns the first call in a client's history that matches.
func (r *run) awaitOp(c *client, what string, matches func(history.Op) bool) (found history.Op) {
	err := poll(func() error {
		ops, err := c.ops()
		if i := slices.IndexFunc(ops, matches); i >= 0 {
			found = ops[i]
			return nil
		}
		return errors.Join(err, fmt.Errorf("%s recorded no %s", c.ID, what))
	})
	if err != nil {
		r.t.Fatal(errors.Join(err, c.kill()))
	}
	return found
}

// ops returns what every client, dead or alive, has recorded so far.
func (r *run) ops() (all []history.Op) {
	for _, c := range r.started {
		ops, err := c.ops()
		require.NoError(r.t, err)
		all = append(all, ops...)
	}
	return all
}

// finish lets every actor do one more good round, looks for leftovers and returns the history.
func (r *run) finish() history.History {
	h := history.History{Calm: history.Now()}
	for _, s := range r.seats {
		assert.NoError(r.t, s.client.announceCalm())
		for i := range r.Roles {
			h.Survivors = append(h.Survivors, s.client.actorID(i))
		}
	}
	deadline := time.Now().Add(patience)
	for _, s := range r.seats {
		if !assert.True(r.t, s.client.awaitIdle(deadline), "%s did not finish", s.client.ID) {
			s.client.signal(syscall.SIGQUIT)
		}
	}
	h.Ops = r.ops()
	h.Ops = append(h.Ops, r.collectNumbers(h.Ops)...)
	r.checkNothingIsLeft()
	for _, s := range r.seats {
		assert.NoError(r.t, s.client.stop())
	}
	return h
}
