package wire

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/errs"
)

// Batches in flight to one node. Together they stay within go-redis's pipeline pool.
const (
	callSenders    = 4
	renewalSenders = 3
)

// The cost of a batch. Renewals come in bulk and nobody waits for them, so theirs are larger.
const (
	callBatch    = 128
	renewalBatch = 256
	// renewalScript splits such a batch, so that Redis can serve others in between.
	renewalScript = 64
)

// Node is one master.
type Node struct {
	link     *Link
	clients  atomic.Pointer[nodeClients]
	attempts atomic.Pointer[sharedContext]
	replicas replicas
	// Renewals have a lane of their own, so that no flood of other calls can delay them.
	calls, renewals *lane
}

type nodeClients struct {
	source  redis.UniversalClient
	bounded redis.UniversalClient // the same pools, with our Timeout
}

func newNode(link *Link, source redis.UniversalClient) *Node {
	n := &Node{link: link, replicas: replicas{config: link.config}}
	n.use(source)
	n.calls = newLane(callSenders, callBatch, link.open.Done(), n.send)
	n.renewals = newLane(renewalSenders, renewalBatch, link.open.Done(), n.send)
	return n
}

func (n *Node) use(source redis.UniversalClient) {
	clients := &nodeClients{source, source}
	if client, ok := source.(*redis.Client); ok {
		clients.bounded = client.WithTimeout(Timeout)
	}
	n.clients.Store(clients)
}

func (n *Node) source() redis.UniversalClient { return n.clients.Load().source }

// Client reaches the node.
func (n *Node) Client() redis.UniversalClient { return n.clients.Load().bounded }

// ServerID changes when another server takes the node's place. It is "" while unknown.
func (n *Node) ServerID() string { return n.replicas.serverID() }

func (n *Node) laneFor(c *Call) *lane {
	if c.Step == Renew {
		return n.renewals
	}
	return n.calls
}

// send makes one attempt at a batch, in one round trip unless a script must be loaded.
func (n *Node) send(batch []*Call, deliver func()) {
	scripts := fuse(batch, n.link.bySlot.Load())
	acks := n.exchange(scripts)
	deliver()
	for _, script := range scripts {
		n.conclude(script, acks)
	}
}

// attemptContext bounds dialling and waiting for a connection. Attempts close in time share one,
// since starting a timer for each would wake a thread on every round trip.
func (n *Node) attemptContext(now time.Time) context.Context {
	shared := n.attempts.Load()
	if shared == nil || now.After(shared.until) {
		shared = &sharedContext{until: now.Add(Timeout / 8)}
		shared.ctx, shared.cancel = context.WithDeadline(context.Background(), shared.until.Add(Timeout))
		n.attempts.Store(shared)
	}
	return shared.ctx
}

type sharedContext struct {
	until  time.Time
	ctx    context.Context
	cancel context.CancelFunc // never called: the deadline ends it
}

func (n *Node) exchange(scripts []*fused) acks {
	sentAt, round := time.Now(), n.link.missedContacts.Load()
	ctx := n.attemptContext(sentAt)
	pipe := n.Client().Pipeline()
	confirm := false
	for _, script := range scripts {
		confirm = script.queue(ctx, pipe, n.link.Sharded(), sentAt) || confirm
	}
	probe := n.replicas.queue(ctx, pipe, confirm, sentAt)
	if _, err := pipe.Exec(ctx); err == nil || isRefusal(err) {
		n.link.reached.Store(true)
	} else {
		n.link.missContact(round)
	}
	return n.replicas.judge(probe, sentAt)
}

func (n *Node) conclude(script *fused, acks acks) {
	// A single status stands for every step's.
	reply, err := script.cmd.Result()
	replies, each := reply.([]any)
	if err == nil && each && len(replies) != len(script.calls) {
		err = errors.New("the script's reply has the wrong length")
	}
	if err != nil {
		n.recover(script, err)
		return
	}
	for i, c := range script.calls {
		if each {
			reply = replies[i]
		}
		c.Reply, c.Err = parseReply(reply), nil
		switch {
		case c.Status == failed:
			n.link.fail(c, stepFailure(c.Text(0)))
		case !c.Confirm || c.Status != OK || acks == confirmed:
			c.finish()
		case acks.unasked:
			c.Ran = true
			n.laneFor(c).push(c)
		default:
			c.Partial = true
			n.link.fail(c, failure{err: errs.Unavailable(acks.err), permanent: acks.permanent, ran: true})
		}
	}
}

// recover deals with a script that did not run, or whose reply did not arrive.
func (n *Node) recover(script *fused, err error) {
	first := script.calls[0]
	switch {
	case redis.HasErrorPrefix(err, "NOSCRIPT") && !script.withSource:
		first.load = true
		n.laneFor(first).push(chain(script.calls))
		return
	case redis.HasErrorPrefix(err, "CROSSSLOT") && !script.oneSlot:
		// A proxy that looks like one server has slots behind it.
		n.link.bySlot.Store(true)
		n.laneFor(first).push(chain(script.calls))
		return
	case concernsOneKey(err) && !script.sameKeys():
		// The other keys' calls must neither fail with it nor follow it to a node that lacks them.
		for _, c := range script.calls {
			c.alone, c.asking = true, false
			n.link.Send(c)
		}
		return
	case n.link.redirect(n, script.calls, err):
		return
	}

	n.replicas.doubt()
	n.link.Reroute()
	f := n.link.sendFailure(err)
	if errors.Is(err, redis.ErrClosed) && n.link.NodeFor(first.Keys[0]) != n {
		f.permanent = false // the cluster client has only dropped this node
	}
	lane := n.laneFor(first)
	for _, c := range script.calls {
		n.link.fail(c, f)
	}
	// What queued up behind a silent server would otherwise wait out a timeout for each batch.
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		for _, c := range lane.takeAll() {
			n.link.fail(c, failure{err: f.err, permanent: f.permanent})
		}
	}
}

// concernsOneKey reports whether a single key can cause the error: an ACL denies it, or a slot move has taken it.
func concernsOneKey(err error) bool {
	_, ask := redis.IsAskError(err)
	return ask || redis.IsTryAgainError(err) || redis.IsPermissionError(err)
}

func chain(calls []*Call) *Call {
	for i := 1; i < len(calls); i++ {
		calls[i-1].Next = calls[i]
	}
	return calls[0]
}
