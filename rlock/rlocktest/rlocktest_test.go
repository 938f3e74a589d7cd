package rlocktest_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
	"github.com/relock-go/relock/rlock/rlocktest"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
)

// recorder is a test whose failures are data.
type recorder struct {
	cleanups []func()
	failures []string
}

func (*recorder) Helper()            {}
func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

// failuresOf runs a test to its end, clean-up included.
func failuresOf(test func(t rlocktest.TB)) []string {
	var r recorder
	var running sync.WaitGroup
	running.Go(func() { test(&r) })
	running.Wait()
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	return r.failures
}

type acquire func(context.Context, *rlock.Client) (*rlock.Hold, error)

var kinds = map[string]acquire{
	"lock": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rlock.New(c, "job").Lock(ctx)
	},
	"fixed lease": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rlock.New(c, "job").Lock(ctx, rlock.Lease(time.Hour))
	},
	"fair": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rfair.New(c, "job").Lock(ctx)
	},
	"read": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rreadwrite.New(c, "job").Read().Lock(ctx)
	},
	"write": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rreadwrite.New(c, "job").Write().Lock(ctx)
	},
	"semaphore": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return semaphore.New(c, "job", 5).Acquire(ctx, 2)
	},
	"multi": func(ctx context.Context, c *rlock.Client) (*rlock.Hold, error) {
		return rlock.Multi(rlock.New(c, "other"), rlock.New(c, "job")).Lock(ctx)
	},
}

func TestLoseEndsEveryHoldOfEveryKind(t *testing.T) {
	for name, acquire := range kinds {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, server := rlocktest.New(t, rlock.WithPrefix("app:"))
				first, err := acquire(t.Context(), c)
				require.NoError(t, err)
				second, err := acquire(t.Context(), c)
				require.NoError(t, err)

				server.Lose("job")

				for _, hold := range []*rlock.Hold{second, first} {
					assert.ErrorIs(t, context.Cause(hold.Context()), rlock.ErrLost)
					assert.ErrorIs(t, hold.Release(), rlock.ErrLost)
				}
			})
		})
	}
}

func TestLoseWorksInRealTime(t *testing.T) {
	c, server := rlocktest.New(t)
	err := rlock.New(c, "job").Do(t.Context(), func(ctx context.Context) error {
		server.Lose("job")
		assert.ErrorIs(t, context.Cause(ctx), rlock.ErrLost)
		return nil
	})
	require.ErrorIs(t, err, rlock.ErrLost)
}

func TestLoseSparesOtherNamesAndTheNextHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		rival := server.NewClient()
		doomed, err := rlock.New(c, "job").Lock(t.Context())
		require.NoError(t, err)
		bystander, err := rlock.New(c, "other").Lock(t.Context())
		require.NoError(t, err)
		next := make(chan *rlock.Hold, 1)
		go func() {
			hold, err := rlock.New(rival, "job").Lock(t.Context())
			assert.NoError(t, err)
			next <- hold
		}()
		synctest.Wait()

		server.Lose("job")

		successor := <-next
		time.Sleep(10 * time.Second)
		assert.ErrorIs(t, doomed.Release(), rlock.ErrLost)
		assert.NoError(t, bystander.Release())
		assert.NoError(t, successor.Release())
	})
}

func TestOutageFailsCallsAndLosesHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		hold, err := rlock.New(c, "job").Lock(t.Context())
		require.NoError(t, err)

		server.Disconnect()
		_, err = rlock.New(c, "other").TryLock(t.Context())
		require.ErrorIs(t, err, rlock.ErrUnavailable)
		<-hold.Context().Done()
		require.ErrorIs(t, hold.Release(), rlock.ErrLost)

		server.Reconnect()
		hold, err = rlock.New(c, "job").Lock(t.Context())
		require.NoError(t, err)
		require.NoError(t, hold.Release())
	})
}

func TestHoldSurvivesAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t, rlock.WithWatchdog(30*time.Second))
		hold, err := rlock.New(c, "job").Lock(t.Context())
		require.NoError(t, err)

		server.Disconnect()
		time.Sleep(20 * time.Second)
		server.Reconnect()
		time.Sleep(time.Minute)

		require.NoError(t, hold.Release())
	})
}

func TestMayEndDuringAnOutageWithAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		mu := rlock.New(server.NewClient(), "job")
		hold, err := rlock.New(c, "job").Lock(t.Context())
		require.NoError(t, err)
		go func() {
			_, err := mu.Lock(context.Background())
			assert.Error(t, err)
		}()
		synctest.Wait()

		server.Disconnect()
		require.ErrorIs(t, hold.Release(), rlock.ErrUnavailable)
	})
}

func TestClientsExcludeEachOtherInFakeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := rlocktest.New(t)
		var inside atomic.Int32
		var workers sync.WaitGroup
		start := time.Now()
		for _, c := range []*rlock.Client{c, c, server.NewClient(), server.NewClient()} {
			workers.Go(func() {
				assert.NoError(t, rlock.New(c, "job").Do(t.Context(), func(context.Context) error {
					assert.EqualValues(t, 1, inside.Add(1))
					time.Sleep(10 * time.Second)
					inside.Add(-1)
					return nil
				}))
			})
		}
		workers.Wait()
		require.GreaterOrEqual(t, time.Since(start), 40*time.Second)
		require.Empty(t, server.Redis().Keys(t.Context(), "*").Val())
	})
}

func TestHoldThatEndsWithTheTestIsNoLeak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := rlocktest.New(t)
		go func() {
			assert.NoError(t, rlock.New(c, "leader").Do(t.Context(), func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(time.Second)
				return nil
			}))
		}()
		synctest.Wait()
		require.Len(t, c.Holds(), 1)
	})
}

func TestMistakesFailTheTest(t *testing.T) {
	lock := func(t rlocktest.TB, c *rlock.Client) *rlock.Hold {
		hold, err := rlock.New(c, "job").Lock(rlock.WithOwner(context.Background(), "me"), rlock.Label("import"))
		if err != nil {
			t.Fatalf("%v", err)
		}
		return hold
	}
	const leak = `a hold of lock "job" was never released (owner "me", label "import")`
	for name, mistake := range map[string]struct {
		test func(rlocktest.TB, *rlock.Client, *rlocktest.Server)
		want string
	}{
		"leak": {func(t rlocktest.TB, c *rlock.Client, _ *rlocktest.Server) { lock(t, c) }, leak},
		"leak in a second client": {func(t rlocktest.TB, _ *rlock.Client, s *rlocktest.Server) {
			lock(t, s.NewClient())
		}, leak},
		"leak after a loss": {func(t rlocktest.TB, c *rlock.Client, s *rlocktest.Server) {
			lock(t, c)
			s.Lose("job")
		}, leak},
		"leak behind Close": {func(t rlocktest.TB, c *rlock.Client, _ *rlocktest.Server) {
			defer c.Close()
			lock(t, c)
		}, leak},
		"losing a free lock": {func(_ rlocktest.TB, _ *rlock.Client, s *rlocktest.Server) {
			s.Lose("job")
		}, `cannot lose "job": nobody holds it`},
		"losing during an outage": {func(t rlocktest.TB, c *rlock.Client, s *rlocktest.Server) {
			defer lock(t, c).Release()
			s.Disconnect()
			s.Lose("job")
		}, rlock.ErrUnavailable.Error()},
		"bad option": {func(_ rlocktest.TB, _ *rlock.Client, s *rlocktest.Server) {
			s.NewClient(rlock.WithWatchdog(0))
		}, "WithWatchdog"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				failures := failuresOf(func(t rlocktest.TB) {
					c, server := rlocktest.New(t)
					mistake.test(t, c, server)
				})
				require.Len(t, failures, 1)
				require.Contains(t, failures[0], mistake.want)
			})
		})
	}
}

func TestEachServerCanBeARedlockNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var nodes [3]*rlock.Client
		var servers [3]*rlocktest.Server
		for i := range nodes {
			nodes[i], servers[i] = rlocktest.New(t)
		}
		mu, err := redlock.New(nodes[:], "job")
		require.NoError(t, err)
		hold, err := mu.Lock(t.Context())
		require.NoError(t, err)

		servers[0].Disconnect()
		time.Sleep(10 * time.Second)
		require.NoError(t, hold.Err())

		servers[1].Disconnect()
		<-hold.Context().Done()
		require.ErrorIs(t, hold.Release(), rlock.ErrLost)
	})
}
