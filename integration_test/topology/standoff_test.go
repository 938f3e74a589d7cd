package topology_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

// standoff is every primitive held by one process and awaited by another, for a fault to disturb.
type standoff struct {
	t        *testing.T
	ctx      context.Context
	holder   *rlock.Client
	renewals *renewalLog
	gates    []gate
}

type gate struct {
	name string
	barrier
	passed chan error
}

// newStandoff names its gates stem and the primitive's name.
func newStandoff[R redis.UniversalClient](
	ctx context.Context, t *testing.T, connect func(testing.TB) R, stem string, opts ...rlock.ClientOption,
) *standoff {
	t.Helper()
	s := &standoff{t: t, ctx: ctx, renewals: &renewalLog{}}
	s.holder = newClient(t, connect(t), append([]rlock.ClientOption{rlock.WithObserver(s.renewals)}, opts...)...)
	rival := newClient(t, connect(t), opts...)
	for _, p := range primitives {
		name := stem + p.name
		shut := must(p.shut(ctx, s.holder, name))(t)
		s.gates = append(s.gates, gate{name, shut, inBackground(func() error { return p.pass(ctx, rival, name) })})
	}
	await(t, patience, "the rivals to wait", func() bool {
		s.requireShut()
		return len(rival.Waiters()) == len(s.gates)
	})
	return s
}

func (s *standoff) requireShut() {
	s.t.Helper()
	for _, g := range s.gates {
		select {
		case err := <-g.passed:
			require.Failf(s.t, "a waiter returned while its gate was shut", "%s: %v", g.name, err)
		default:
		}
		if g.hold != nil {
			require.NoError(s.t, g.hold.Err())
		}
	}
}

// awaitSubscriptions waits until every rival listens at one of the servers.
func (s *standoff) awaitSubscriptions(sharded bool, servers ...*testbed.Server) {
	s.t.Helper()
	var clients []*redis.Client
	for _, server := range servers {
		clients = append(clients, server.Redis(s.t))
	}
	for _, g := range s.gates {
		await(s.t, patience, "a subscription for "+g.name, func() bool {
			s.requireShut()
			return listening(s.t, sharded, g.name, clients...) > 0
		})
	}
}

// awaitRenewals waits until the watchdog has renewed every hold with a request sent after a moment.
func (s *standoff) awaitRenewals(after time.Time) {
	s.t.Helper()
	for _, g := range s.gates {
		await(s.t, patience, "a renewal of "+g.name, func() bool {
			s.requireShut()
			return g.hold == nil || s.renewals.confirmedAfter(g.name, after)
		})
	}
}

// resolve checks that exclusion has held, then that every release lets its waiter through.
func (s *standoff) resolve() {
	s.t.Helper()
	s.requireShut()
	opened := startEach(s.gates, func(g gate) error { return g.open() })
	for i, g := range s.gates {
		require.NoError(s.t, <-opened[i])
		require.NoError(s.t, <-g.passed)
	}
}

// listening counts the servers on which someone is subscribed to a channel of the name.
func listening(t *testing.T, sharded bool, name string, servers ...*redis.Client) (count int) {
	t.Helper()
	for _, rdb := range servers {
		list := rdb.PubSubChannels
		if sharded {
			list = rdb.PubSubShardChannels
		}
		count += min(len(must(list(t.Context(), "redisson_*"+name+"*").Result())(t)), 1)
	}
	return count
}

// renewalLog is an Observer that keeps the renewals.
type renewalLog struct {
	mu     sync.Mutex
	events []rlock.Event
}

func (l *renewalLog) Observe(_ context.Context, e rlock.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Type == rlock.EventRenew {
		l.events = append(l.events, e)
	}
}

func (l *renewalLog) has(matches func(rlock.Event) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.events, matches)
}

func (l *renewalLog) confirmedAfter(name string, after time.Time) bool {
	return l.has(func(e rlock.Event) bool {
		return e.Name == name && e.Err == nil && e.Time.Add(-e.Duration).After(after)
	})
}

// requireWakingByMessage shows that a release reaches a waiter before its one-second timer could.
func requireWakingByMessage(ctx context.Context, t *testing.T, holder, waiter rlock.Locker) {
	t.Helper()
	const asleep = 300 * time.Millisecond
	awaitQuickRound(t, 900*time.Millisecond, "a waiter to beat its timer", func() time.Time {
		hold := must(holder.Lock(ctx))(t)
		began := time.Now()
		passed := inBackground(func() error { return waiter.Do(ctx, nothing) })
		time.Sleep(asleep)
		require.NoError(t, hold.Release())
		require.NoError(t, <-passed)
		return began
	})
}
