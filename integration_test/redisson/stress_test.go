package redisson_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/semaphore"
)

// A crew is workers of one kind, as many in each language. Worker.java explains weights.
type crew struct {
	kind         kind
	size, weight int
}

var workloads = []struct {
	name     string
	capacity int
	crews    []crew
}{
	{"lock", 1, []crew{{plain, 4, 1}}},
	{"fenced", 1, []crew{{fenced, 4, 1}}},
	{"fair", 1, []crew{{fair, 4, 1}}},
	{"write", 1, []crew{{write, 4, 1}}},
	{"read-write", 100, []crew{{write, 2, 100}, {read, 1, 1}}},
	{"one-counted-permit", 1, []crew{{counter, 4, 1}}},
	{"three-counted-permits", 3, []crew{{counter, 4, 1}}},
	{"one-leased-permit", 1, []crew{{permits, 4, 1}}},
	{"three-leased-permits", 3, []crew{{permits, 4, 1}}},
}

const (
	// Everyone works for this long, and until each crew has met the quota of visits in each language.
	shortestRun = time.Second
	quota       = 50
	// A crew is starved if it is still short of that when all have made this many together.
	starvation = 200 * quota
)

// oneStress keeps the stress runs from taking the processor away from the other scenarios.
var oneStress sync.Mutex

func testStress(t *testing.T, c cell) {
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			oneStress.Lock()
			defer oneStress.Unlock()
			test(t)
		})
	}
	for _, w := range workloads {
		run(w.name, func(t *testing.T) { c.stress(t, w.capacity, w.crews) })
	}
	run("latch", c.stressLatch)
}

// A team is a crew's workers in one language.
type team struct {
	title  string
	weight int
	done   []<-chan answer
	visits func() int
	stop   func()
}

func (c cell) stress(t *testing.T, capacity int, crews []crew) {
	name := c.prepareWith(t, crews[0].kind, capacity)
	r := room{c.rdb, c.newName(), capacity}
	var teams []team
	for _, crew := range crews {
		teams = append(teams, c.goTeam(t, crew, name, r), c.javaTeam(t, crew, name, r))
	}
	finish := sync.OnceFunc(func() {
		for _, team := range teams {
			team.stop()
		}
	})
	defer finish()

	// Visits count from when all have started.
	headStart, start := tally(teams), time.Now()
	var made []int
	defer func() { t.Logf("visits, Go's and Java's by crew: %v", made) }()
	until(t, "every team has met its quota", func() bool {
		made = tally(teams)
		least, total := quota, 0
		for i, team := range teams {
			made[i] -= headStart[i]
			least, total = min(least, made[i]), total+made[i]
			for _, done := range team.done {
				requireWaiting(t, done, team.title+" stopped")
			}
		}
		require.False(t, least < quota && total > starvation, "a team is starved")
		return least == quota && time.Since(start) > shortestRun
	})

	finish()
	counted := 0
	for _, team := range teams {
		for _, done := range team.done {
			await(t, done)
		}
		if team.weight == capacity {
			counted += team.visits()
		}
	}
	require.EqualValues(t, counted, got(c.rdb.IncrBy(t.Context(), r.name+":count", 0).Result())(t))
	info := c.inspect(t, name)
	require.Empty(t, info.Holders)
	if crews[0].kind.mutex == nil {
		require.Equal(t, capacity, info.Available)
	}
}

func tally(teams []team) []int {
	visits := make([]int, len(teams))
	for i, team := range teams {
		visits[i] = team.visits()
	}
	return visits
}

func (c cell) javaTeam(t *testing.T, crew crew, name string, r room) team {
	control, workers := c.redisson.vm.root(), make([]object, crew.size)
	var done []<-chan answer
	for i := range workers {
		guard := crew.kind.javaObject(t, c.redisson, name)
		workers[i] = control.get(t, "worker", ref(c.redisson), ref(guard), text(r.name), integer(crew.weight), integer(r.capacity))
		done = append(done, workers[i].onNewThread().start("run"))
	}
	return team{
		title: "Java's " + crew.kind.name, weight: crew.weight, done: done,
		visits: func() (sum int) {
			for _, worker := range workers {
				sum += worker.number(t, "visits")
			}
			return sum
		},
		stop: func() {
			for _, worker := range workers {
				worker.call(t, "stop")
			}
		},
	}
}

// Go's workers are plain goroutines of one Client, so they hand the lock to one another.
func (c cell) goTeam(t *testing.T, crew crew, name string, r room) team {
	var visits atomic.Int64
	var stopped atomic.Bool
	visit := func(ctx context.Context) error {
		defer visits.Add(1)
		return r.visit(ctx, crew.weight)
	}
	var done []<-chan answer
	for range crew.size {
		done = append(done, inBackground(func() (err error) {
			for err == nil && !stopped.Load() {
				err = c.guard(t.Context(), crew.kind, name, visit)
			}
			return err
		}))
	}
	return team{
		title: "Go's " + crew.kind.name, weight: crew.weight, done: done,
		visits: func() int { return int(visits.Load()) },
		stop:   func() { stopped.Store(true) },
	}
}

func (c cell) guard(ctx context.Context, k kind, name string, work func(context.Context) error) error {
	switch k.name {
	case permits.name:
		return semaphore.Open(c.client, name).Do(ctx, 1, work)
	case counter.name:
		free := semaphore.NewCounter(c.client, name)
		if err := free.Acquire(ctx, 1); err != nil {
			return err
		}
		return errors.Join(work(ctx), free.Release(ctx, 1))
	default:
		return k.mutex(c.client, name).Do(ctx, work)
	}
}

type room struct {
	rdb      redis.UniversalClient
	name     string
	capacity int
}

// visit is Worker.visit in Go.
func (r room) visit(ctx context.Context, weight int) error {
	load, count := r.name+":load", r.name+":count"
	inside, err := r.rdb.IncrBy(ctx, load, int64(weight)).Result()
	if inside > int64(r.capacity) {
		err = fmt.Errorf("a load of %d in a room for %d", inside, r.capacity)
	}
	if weight == r.capacity {
		before := r.rdb.IncrBy(ctx, count, 0)
		err = errors.Join(err, before.Err(), r.rdb.Set(ctx, count, before.Val()+1, 0).Err())
	}
	return errors.Join(err, r.rdb.DecrBy(ctx, load, int64(weight)).Err())
}
