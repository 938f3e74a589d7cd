//go:build linux || darwin

package faults

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

func newClient(t *testing.T, rdb redis.UniversalClient) *rlock.Client {
	client, err := rlock.NewClient(rdb)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

// auditor returns a Client that goes through no proxy.
func (r *run) auditor() *rlock.Client {
	rdb := r.Deployments[0].connect(nil)
	r.t.Cleanup(func() { assert.NoError(r.t, rdb.Close()) })
	return newClient(r.t, rdb)
}

// names lists those that a workload uses in this run.
func (r *run) names(workload string) (names []string) {
	for _, role := range slices.Compact(slices.Clone(r.Roles)) {
		if role.Workload == workload {
			names = append(names, role.Style.names(workload)...)
		}
	}
	return names
}

func (r *run) storedSemaphores() (stored []*semaphore.Semaphore) {
	client := r.auditor()
	for _, name := range r.names("stored-semaphore") {
		stored = append(stored, semaphore.Open(client, name))
	}
	return stored
}

// collectNumbers reads the last value of each counter and latch for the history, and deletes it.
func (r *run) collectNumbers(ops []history.Op) (reads []history.Op) {
	client, seen := r.auditor(), map[string]bool{}
	for _, op := range ops {
		name := op.Names[0]
		if op.Action != history.TrySet || seen[name] {
			continue
		}
		seen[name] = true
		counter, gate := semaphore.NewCounter(client, name), latch.New(client, name)
		get, remove := counter.Available, counter.Delete
		if strings.HasPrefix(name, "latch") {
			get, remove = gate.Count, gate.Delete
		}
		called := history.Now()
		value, err := get(r.t.Context())
		require.NoError(r.t, err)
		reads = append(reads, history.Op{
			Actor: "auditor", Serial: len(reads), Action: history.Get, Names: op.Names,
			Call: called, Return: history.Now(), Outcome: history.OK, Result: value,
		})
		_, err = remove(r.t.Context())
		require.NoError(r.t, err)
	}
	return reads
}

// checkNothingIsLeft waits for what killed clients left to expire. The living ones are still connected.
func (r *run) checkNothingIsLeft() {
	ctx, client := r.t.Context(), r.auditor()
	// Redisson's queue has no TTL, so a dead waiter stays in it until the lock is next used.
	for _, name := range r.names("fair") {
		assert.NoError(r.t, rfair.New(client, name).Do(ctx, func(context.Context) error { return nil }, rlock.Wait(patience)))
	}
	for _, stored := range r.storedSemaphores() {
		assert.EventuallyWithT(r.t, func(t *assert.CollectT) {
			free, err := stored.Available(ctx)
			require.NoError(t, err)
			assert.Equal(t, permitLimit, free, "free permits of %s", stored.Name())
		}, patience, 100*time.Millisecond)
		_, err := stored.Delete(ctx)
		require.NoError(r.t, err)
	}
	for _, node := range r.nodes {
		assert.EventuallyWithT(r.t, func(t *assert.CollectT) {
			left, err := leftovers(ctx, r.admins[node])
			require.NoError(t, err)
			assert.Empty(t, left, "left on %s", node.Addr())
		}, patience, 100*time.Millisecond)
	}
}

// leftovers lists a server's subscriptions and keys, but for fencing counters and receipts,
// which outlast their calls by design.
func leftovers(ctx context.Context, rdb *redis.Client) ([]string, error) {
	keys, err := rdb.Keys(ctx, "*").Result()
	if err != nil {
		return nil, err
	}
	channels, err := rdb.PubSubChannels(ctx, "redisson*").Result()
	// Redis 6 has no sharded channels, and refuses the question.
	sharded := rdb.PubSubShardChannels(ctx, "redisson*").Val()
	return slices.DeleteFunc(slices.Concat(keys, channels, sharded), func(name string) bool {
		return strings.HasPrefix(name, "redisson_lock_token:") || strings.HasPrefix(name, "relock:receipt")
	}), err
}
