// Package quorum is Redlock's store: it puts each step to several independent servers at once,
// and answers as a majority of them did.
package quorum

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/internal/wake"
	"github.com/relock-go/relock/internal/wire"
)

// Quorum is an engine.Store.
type Quorum struct {
	nodes     []*node
	majority  int
	scheduler *schedule.Scheduler

	mu      sync.Mutex // never held while a Receiver runs
	ballots map[string]*ballot
}

type node struct {
	*engine.Deployment
	outstanding int
	progressAt  time.Time
}

// New does no I/O.
func New(clients []*engine.Engine, scheduler *schedule.Scheduler) *Quorum {
	q := &Quorum{majority: len(clients)/2 + 1, scheduler: scheduler, ballots: map[string]*ballot{}}
	for _, client := range clients {
		q.nodes = append(q.nodes, &node{Deployment: client.Home()})
	}
	return q
}

// Send puts a call to every node.
func (q *Quorum) Send(c *wire.Call) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch c.Step {
	case wire.Acquire:
		q.acquire(c)
	case wire.Renew:
		q.renew(c)
	case wire.Release:
		q.release(c)
	default:
		q.query(c)
	}
}

// Run is Send: no one node may hold up the caller.
func (q *Quorum) Run(c *wire.Call) { q.Send(c) }

// Closed reports whether any node's Client is closed.
func (q *Quorum) Closed() bool { return slices.ContainsFunc(q.nodes, (*node).Closed) }

// Listen listens on every node, since a holder may have any majority of them.
func (q *Quorum) Listen(key, channel string, listener wake.Listener) {
	for _, n := range q.nodes {
		n.Listen(key, channel, listener)
	}
}

// Leave undoes Listen.
func (q *Quorum) Leave(channel string, listener wake.Listener) {
	for _, n := range q.nodes {
		n.Leave(channel, listener)
	}
}

// Live reports whether the release of any majority would be heard.
func (q *Quorum) Live(channel string) bool {
	deaf := 0
	for _, n := range q.nodes {
		if !n.Live(channel) {
			deaf++
		}
	}
	return deaf < q.majority
}

// doubled finds one server behind two nodes, whose single grant would count twice.
func (q *Quorum) doubled(key string) error {
	ids := make([]string, 0, 8)
	for _, n := range q.nodes {
		id := ""
		if server := n.NodeFor(key); server != nil {
			id = server.ServerID()
		}
		if twin := slices.Index(ids, id); id != "" && twin >= 0 {
			return errs.Invalidf("%s and %s are one server, or replicate each other", q.nodes[twin].Address(), n.Address())
		}
		ids = append(ids, id)
	}
	return nil
}

// shortfall is the error of a step that too few nodes answered.
type shortfall struct {
	needed    int
	addresses []string
	causes    []error
}

func (s *shortfall) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%v: no majority of %d", errs.ErrUnavailable, s.needed)
	for i, cause := range s.causes {
		fmt.Fprintf(&text, "; %s: %s", s.addresses[i], strings.TrimPrefix(cause.Error(), errs.ErrUnavailable.Error()+": "))
	}
	return text.String()
}

func (s *shortfall) Unwrap() []error { return append([]error{errs.ErrUnavailable}, s.causes...) }
