package rlock

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
)

const (
	defaultWatchdog = 30 * time.Second
	minWatchdog     = 100 * time.Millisecond
)

// Client takes, renews and waits for locks on one Redis deployment. It is safe to share, and a
// process normally has one: its calls then leave in batches, and its waiters queue locally.
type Client engine.Engine

// ClientOption is a setting of [NewClient].
type ClientOption func(*engine.Config)

// NewClient returns a Client on a single-server, Sentinel or Cluster client. It does no I/O.
// rdb stays the caller's to close, after the Client.
func NewClient(rdb redis.UniversalClient, opts ...ClientOption) (*Client, error) {
	config := engine.Config{Watchdog: defaultWatchdog}
	for _, opt := range opts {
		if opt != nil {
			opt(&config)
		}
	}
	var e *engine.Engine
	err := checkClient(rdb, config)
	if err == nil {
		e, err = engine.New(rdb, config)
	}
	if err != nil {
		return nil, fmt.Errorf("rlock: new client: %w", err)
	}
	return (*Client)(e), nil
}

func checkClient(rdb redis.UniversalClient, config engine.Config) error {
	// Matching on a method also finds a Ring that another type embeds.
	_, ring := rdb.(interface{ SetAddrs(map[string]string) })
	switch {
	case engine.IsNil(rdb):
		return errs.Invalidf("the Redis client is nil")
	case ring:
		return errs.Invalidf("a Ring moves keys when a shard fails, which would let two owners hold one lock")
	case config.Replicas != nil && *config.Replicas < 0:
		return errs.Invalidf("WithReplicas(%d) is negative", *config.Replicas)
	}
	return engine.CheckSpan("WithWatchdog", config.Watchdog, minWatchdog)
}

func (c *Client) engine() *engine.Engine { return (*engine.Engine)(c) }

// Close fails the waiters and ends the holds' contexts, both with [ErrClosed], and stops the
// Client's goroutines. It frees no lock under a holder that may still be running: Release works
// afterwards, and the rest expire. Closing again does nothing.
func (c *Client) Close() error {
	if c.engine().Made() {
		c.engine().Close()
	}
	return nil
}

// Owner returns the owner id that a call from this goroutine would have under ctx.
func (c *Client) Owner(ctx context.Context) string { return c.engine().Owner(ctx) }

// WithWatchdog sets the lease of holds that have no [Lease]. It is renewed every third of that,
// and it is how long a crashed holder keeps others out. The default is 30 s, the least 100 ms.
func WithWatchdog(d time.Duration) ClientOption {
	return func(c *engine.Config) { c.Watchdog = d }
}

// WithReplicas sets how many replicas must acknowledge a grant or a renewal; 0 turns that off.
// By default one must, whenever the master has any. A pinned number also refuses a master that
// has lost its replicas.
func WithReplicas(n int) ClientOption {
	return func(c *engine.Config) { c.Replicas = &n }
}

// WithPrefix puts a prefix before every name, as a Redisson NameMapper can.
func WithPrefix(prefix string) ClientOption {
	return func(c *engine.Config) { c.Prefix = prefix }
}

// WithShardedPubSub chooses between SPUBLISH and PUBLISH, on which all who share a lock must
// agree. By default a cluster uses sharded pub/sub if the server has it, as Redisson does.
func WithShardedPubSub(on bool) ClientOption {
	return func(c *engine.Config) { c.Sharded = &on }
}
