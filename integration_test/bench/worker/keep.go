package worker

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rlock"
)

// prepareKeep takes the locks. Running it leaves them to the watchdog and sees what that costs.
func (t *trial) prepareKeep(s *session) func() Result {
	holds := make([]*rlock.Hold, t.job.Size)
	heapBefore, goroutinesBefore := liveHeap(), runtime.NumGoroutine()
	t.inParallel(func(i int) (err error) {
		holds[i], err = rlock.New(s.relock, t.job.nameFor(i)).Lock(t.ctx)
		return err
	})
	t.atEnd(func() {
		t.inParallel(func(i int) error {
			if holds[i] == nil || holds[i].Err() != nil {
				return nil // already reported
			}
			return holds[i].Release()
		})
	})
	heapAtFirst := liveHeap()

	return func() Result {
		start, tripsBefore := time.Now(), s.trips.Load()
		time.Sleep(t.job.Duration)
		result := Result{Cycles: int64(len(holds)), Elapsed: time.Since(start)}
		result.Kept = Kept{
			RoundTrips: s.trips.Load() - tripsBefore,
			Goroutines: int64(runtime.NumGoroutine() - goroutinesBefore),
			HeapBytes:  max(heapAtFirst, liveHeap()) - heapBefore,
		}
		for _, hold := range holds {
			if err := hold.Err(); errors.Is(err, rlock.ErrLost) {
				result.Kept.Lost++
			} else {
				t.check(err)
			}
		}
		return result
	}
}

// inParallel shares the indexes below the job's Size among its goroutines.
func (t *trial) inParallel(f func(i int) error) {
	var running sync.WaitGroup
	for first := range t.job.Goroutines {
		running.Go(func() {
			for i := first; i < t.job.Size; i += t.job.Goroutines {
				t.check(f(i))
			}
		})
	}
	running.Wait()
}

func liveHeap() int64 {
	// The second collection empties what sync.Pool kept through the first.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// tripCounter is a go-redis hook. Redis's own count of reads would see a large batch several times.
type tripCounter struct{ atomic.Int64 }

func (*tripCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *tripCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.Add(1)
		return next(ctx, cmd)
	}
}

func (c *tripCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.Add(1)
		return next(ctx, cmds)
	}
}
