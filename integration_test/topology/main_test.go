// Package topology_test runs the locks where production does: with replicas, under Sentinel, on a
// cluster, on restricted servers, and over several servers at once. Each test causes one fault.
package topology_test

import (
	"context"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

const (
	// patience bounds every wait that should end by itself.
	patience = 45 * time.Second
	// cleanUp bounds the wait for an undo. It is too short for a default lease to run out instead.
	cleanUp = 15 * time.Second
	// shortWatchdog is for tests that wait for a lease to pass.
	shortWatchdog = 4 * time.Second
	tick          = 10 * time.Millisecond
)

func TestMain(m *testing.M) { testbed.Main(m) }

// begin makes a test parallel, and returns a context that ends it if it hangs.
func begin(t *testing.T) context.Context {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	return ctx
}

// newClient stands for one process.
func newClient(t *testing.T, rdb redis.UniversalClient, opts ...rlock.ClientOption) *rlock.Client {
	t.Helper()
	c := must(rlock.NewClient(rdb, opts...))(t)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

// must unwraps the result of a call that has to succeed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func nothing(context.Context) error { return nil }

// await polls on the test's goroutine, so that done may fail the test.
func await(t *testing.T, limit time.Duration, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(tick) {
		require.True(t, time.Now().Before(deadline), "timed out waiting for %s", what)
	}
}

// awaitQuickRound shows that an action does not wait for some timer, which it could then never
// beat. A busy machine only makes rounds slower, so one quick round proves it.
func awaitQuickRound(t *testing.T, beforeTimer time.Duration, what string, round func() (began time.Time)) {
	t.Helper()
	await(t, patience, what, func() bool { return time.Since(round()) < beforeTimer })
}

// inBackground returns where a call's error will arrive. The call must end with the test's context.
func inBackground(call func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// startEach makes a call for every item at once.
func startEach[T any](items []T, call func(T) error) (results []chan error) {
	for _, item := range items {
		results = append(results, inBackground(func() error { return call(item) }))
	}
	return results
}

func requireAllSucceed(t *testing.T, results []chan error) {
	t.Helper()
	for _, result := range results {
		require.NoError(t, <-result)
	}
}

// requireOutage checks that an error reads as an outage and as nothing else.
func requireOutage(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, rlock.ErrUnavailable)
	require.NotErrorIs(t, err, rlock.ErrBusy)
}

// awaitNoKeys waits for the clean-up that goes on after a call has returned.
func awaitNoKeys(t *testing.T, pattern string, servers ...*testbed.Server) {
	t.Helper()
	for _, server := range servers {
		rdb := server.Redis(t)
		await(t, cleanUp, "the last "+pattern+" to leave "+server.Addr(), func() bool {
			return len(must(rdb.Keys(t.Context(), pattern).Result())(t)) == 0
		})
	}
}

func exists(t *testing.T, rdb redis.UniversalClient, key string) bool {
	t.Helper()
	return must(rdb.Exists(t.Context(), key).Result())(t) == 1
}

// calls is how often a server has run a command.
func calls(t *testing.T, rdb *redis.Client, command string) int {
	t.Helper()
	return statistic(t, rdb, "commandstats", "cmdstat_"+command+":calls=")
}

// refusals is how often a server has answered with an error such as MOVED.
func refusals(t *testing.T, rdb *redis.Client, code string) int {
	t.Helper()
	return statistic(t, rdb, "errorstats", "errorstat_"+code+":count=")
}

func statistic(t *testing.T, rdb *redis.Client, section, label string) int {
	t.Helper()
	found := regexp.MustCompile(regexp.QuoteMeta(label) + `(\d+)`).FindStringSubmatch(must(rdb.Info(t.Context(), section).Result())(t))
	if found == nil {
		return 0
	}
	return must(strconv.Atoi(found[1]))(t)
}
