package main

import (
	"slices"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

var (
	goPeers      = []worker.Library{worker.Redsync, worker.Redislock, worker.Rueidislock}
	peers        = append(slices.Clone(goPeers), worker.Redisson)
	relockAlone  = []worker.Library{worker.Relock}
	everyone     = slices.Concat(relockAlone, peers)
	withRedisson = []worker.Library{worker.Relock, worker.Redisson}
)

const (
	permits = 8
	// waitRowLength leaves room for a long wait: none can be much longer than its round.
	waitRowLength = 4
	// timingRowLength is enough for rows that have no ratio to meet.
	timingRowLength = 0.3
)

func allRows(s settings) (rows []row) {
	add := func(g group, n network, more []row) {
		for _, r := range more {
			r.group, r.network = g, n
			rows = append(rows, r)
		}
	}
	for _, n := range networks {
		add(throughput, n, throughputRows(n))
	}
	for _, n := range networks {
		add(timing, n, timingRows(n))
	}
	add(scaling, loopback, scalingRows())
	add(keeping, loopback, []row{heldRow(s)})
	return rows
}

func ownNames(kind worker.Kind, goroutines int) worker.Job {
	return worker.Job{Kind: kind, Goroutines: goroutines}
}

func oneName(kind worker.Kind, goroutines int) worker.Job {
	return worker.Job{Kind: kind, Goroutines: goroutines, Naming: worker.OneName}
}

func sized(job worker.Job, n int) worker.Job {
	job.Size = n
	return job
}

func behind(job worker.Job, holders int, kind worker.Kind) worker.Job {
	job.Holders, job.HolderKind = holders, kind
	return job
}

func limited(job worker.Job, limit int) worker.Job {
	job.Limit = limit
	return job
}

// floorFor is two round trips for each goroutine's cycle where none need wait, and else one for
// each hand-off of each thing there is to hold.
func floorFor(job worker.Job) *size {
	floor := worker.Job{Kind: worker.Ping, Goroutines: job.Goroutines, Size: 2, Inside: job.Inside}
	readHeavy := job.Kind == worker.ReadWrite && job.Size < 50
	if job.Naming == worker.OneName && !readHeavy {
		floor.Goroutines, floor.Size = max(job.Limit, 1), 1
	}
	return &size{job: floor}
}

func throughputRows(n network) []row {
	rate := func(name, title string, job worker.Job, libraries []worker.Library, targets ...target) row {
		return row{
			name: name, title: title, length: 1, targets: targets,
			sizes: []size{{job: job, libraries: libraries}}, floor: floorFor(job),
		}
	}
	on := func(topology worker.Topology, r row) row {
		r.topology = topology
		return r
	}
	wide, narrow, contended := ownNames(worker.Lock, 256), ownNames(worker.Lock, 64), oneName(worker.Lock, 64)
	fresh, slow, split := wide, contended, oneName(worker.Lock, 16)
	fresh.Naming, slow.Inside, split.Processes = worker.FreshNames, time.Millisecond, 4

	empty := rate("one-name", "64 goroutines, one name", contended, everyone, faster(2), shorterWait(0.1))
	busy := rate("one-name-working", "64 goroutines, one name, 1 ms inside", slow, everyone, shorterWait(0.1))
	lone := rate("single", "1 goroutine", ownNames(worker.Lock, 1), everyone, faster(0.9), roundTrips(2))
	if n == delayed {
		empty.targets, busy.targets = []target{nearFloor(0.9)}, []target{nearFloor(0.9)}
		lone.targets[0] = level()
	} else {
		empty.length, busy.length = waitRowLength, waitRowLength
	}

	return []row{
		rate("own-256", "256 goroutines, own names", wide, everyone, faster(2.5), halfRedisCPU()),
		rate("fresh-256", "256 goroutines, fresh names", fresh, everyone, faster(2.5), halfRedisCPU()),
		rate("own-64", "64 goroutines, own names", narrow, everyone, faster(2)),
		empty,
		busy,
		rate("processes", "4 processes of 16, one name", split, everyone, faster(1.5), fairShares(0.2)),
		lone,
		rate("nested", "Nested to depth 3, 64 own names", sized(ownNames(worker.Nested, 64), 3), withRedisson, faster(2)),
		rate("fenced", "Fenced, 64 own names", ownNames(worker.Fenced, 64), withRedisson, faster(2)),
		rate("fair", "Fair, 64 on one name", oneName(worker.Fair, 64), withRedisson, faster(2)),
		rate("read-heavy", "90% reads, 64 on one name", sized(oneName(worker.ReadWrite, 64), 10), withRedisson, faster(2)),
		rate("write-heavy", "90% writes, 64 on one name", sized(oneName(worker.ReadWrite, 64), 90), withRedisson, faster(2)),
		rate("semaphore", "Semaphore, 64 on 8 permits", limited(oneName(worker.Semaphore, 64), permits), withRedisson, faster(2)),
		on(worker.Cluster, rate("cluster", "Cluster of 3, 256 own names", wide, everyone, faster(2))),
		on(worker.Replicated, rate("replica", "Acknowledged by a replica, 256 own names", wide, withRedisson, faster(2))),
		on(worker.Independent, rate("redlock", "Redlock on 5 nodes, 64 own names", narrow,
			[]worker.Library{worker.Relock, worker.Redsync}, faster(2))),
	}
}

func timingRows(n network) []row {
	timed := func(name, title string, small, large size) row {
		return row{name: name, title: title, sizes: []size{small, large}, length: timingRowLength, targets: []target{flat(2)}}
	}
	refused := func(goroutines int) worker.Job { return behind(oneName(worker.Busy, goroutines), 1, worker.Lock) }
	multi := func(members int) worker.Job { return sized(ownNames(worker.Multi, 1), members) }
	latch := func(count int) worker.Job { return sized(ownNames(worker.Latch, 1), count) }
	inspect := func(readers int) worker.Job {
		return behind(sized(oneName(worker.Inspect, 1), readers), readers, worker.Read)
	}
	withMulti := []worker.Library{worker.Relock, worker.Redislock, worker.Redisson}
	withLargeMulti := withMulti
	if n == delayed {
		// Redisson takes the members one by one, which here is seconds for a single cycle.
		withLargeMulti = withMulti[:2]
	}
	turns := oneName(worker.Lock, 1)
	turns.Mode, turns.Processes, turns.Inside = worker.TakeTurns, 2, 10*time.Millisecond
	crowdedTurns := turns
	crowdedTurns.Bystanders = 1000
	wakeUp := timed("wake-up", "Release in one process to grant in another",
		size{"no other waiter", turns, everyone, 1},
		size{"1,000 waiting on other names in each", crowdedTurns, relockAlone, 1})
	wakeUp.length = 0.6

	return []row{
		timed("do", "`Do`",
			size{"1 goroutine", ownNames(worker.Do, 1), relockAlone, 1},
			size{"256 goroutines", ownNames(worker.Do, 256), relockAlone, 1}),
		timed("busy", "`TryLock` on a busy lock",
			size{"1 goroutine", refused(1), everyone, 1},
			size{"256 goroutines", refused(256), everyone, 1}),
		timed("multi", "Multi, lock and release",
			size{"2 members", multi(2), withMulti, 2},
			size{"1,000 members", multi(1000), withLargeMulti, 1000}),
		timed("latch", "Latch: set, count down, wait",
			size{"count of 1", latch(1), withRedisson, 1 + 2},
			size{"count of 100", latch(100), withRedisson, 100 + 2}),
		timed("inspect", "`Inspect`",
			size{"1 reader", inspect(1), relockAlone, 1},
			size{"10,000 readers, 1,000 listed", inspect(10_000), relockAlone, 1000}),
		wakeUp,
	}
}

// crowds are the sizes of every scaling row.
var crowds = []int{100, 1000, 10_000}

func scalingRows() []row {
	scaled := func(name, title string, jobFor func(crowd int) worker.Job, targets ...target) row {
		r := row{name: name, title: title, length: timingRowLength, targets: append(targets, flat(2))}
		for _, crowd := range crowds {
			r.sizes = append(r.sizes, size{label: count(float64(crowd)), job: jobFor(crowd), libraries: relockAlone})
		}
		return r
	}
	waiters := func(name, title string, job worker.Job) row {
		return scaled(name, title, func(crowd int) worker.Job {
			job.Mode, job.Goroutines = worker.Drain, crowd
			return job
		}, subscribers(1))
	}
	queued := func(kind worker.Kind, holders int, holderKind worker.Kind) worker.Job {
		return behind(oneName(kind, 0), holders, holderKind)
	}

	return []row{
		waiters("lock", "Waiters for one lock", queued(worker.Lock, 1, worker.Lock)),
		waiters("names", "Waiters, each for its own lock", behind(ownNames(worker.Lock, 0), 1, worker.Lock)),
		waiters("fair", "Waiters for a fair lock", queued(worker.Fair, 1, worker.Fair)),
		waiters("writers", "Writers behind a writer", queued(worker.Write, 1, worker.Write)),
		waiters("readers", "Readers behind a writer", queued(worker.Read, 1, worker.Write)),
		waiters("semaphore", "Waiters for 8 permits", limited(queued(worker.Semaphore, permits, worker.Semaphore), permits)),
		waiters("counter", "Waiters for a counter of 8", limited(queued(worker.Counter, 1, worker.CounterGate), permits)),
		waiters("latch", "Waiters for a latch", sized(queued(worker.LatchWait, 1, worker.Latch), 1)),
		scaled("readers-inside", "One more reader beside those inside", func(crowd int) worker.Job {
			return behind(oneName(worker.Read, 1), crowd, worker.Read)
		}),
		scaled("permits-out", "One more permit beside those out", func(crowd int) worker.Job {
			return limited(behind(oneName(worker.Semaphore, 1), crowd, worker.Semaphore), crowd+1)
		}),
	}
}

func heldRow(s settings) row {
	job := sized(ownNames(worker.Lock, 256), s.held)
	job.Mode, job.Watchdog, job.Duration = worker.Keep, s.watchdog, 3*s.watchdog
	return row{
		name:    "locks",
		title:   count(float64(s.held)) + " locks held for three watchdog periods of " + s.watchdog.String(),
		sizes:   []size{{job: job, libraries: relockAlone}},
		targets: []target{noneLost(), noGoroutineEach(), heapEach(1024), renewalsPerTrip(200)},
	}
}
