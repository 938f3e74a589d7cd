package redisson_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

// A contender is one owner's handle on one primitive, in either language.
type contender interface {
	// begin waits in the background until it holds. A lease of 0 asks for the default.
	begin(lease time.Duration) <-chan answer
	try(t *testing.T) bool
	// end gives up the newest hold.
	end() <-chan answer
}

// A locker is a contender for a lock with one name.
type locker interface {
	contender
	view(t *testing.T) view
	ttl(t *testing.T) time.Duration
	forceUnlock(t *testing.T) bool
}

// A view is what a locker's queries say.
type view struct {
	holdCount    int
	held, locked bool
}

func acquire(t *testing.T, c contender) {
	t.Helper()
	await(t, c.begin(0))
}

func release(t *testing.T, c contender) {
	t.Helper()
	await(t, c.end())
}

func inBackground(work func() error) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- answer{err: work()} }()
	return done
}

func leaseOption(lease time.Duration) []rlock.Option {
	if lease == 0 {
		return nil
	}
	return []rlock.Option{rlock.Lease(lease)}
}

func leaseArgument(lease time.Duration) []argument {
	if lease == 0 {
		return nil
	}
	return []argument{withUnit(lease)}
}

func granted(t *testing.T, err error) bool {
	t.Helper()
	if !errors.Is(err, rlock.ErrBusy) {
		require.NoError(t, err)
	}
	return err == nil
}

// goLock's context names the owner, so any goroutine may act for it.
type goLock struct {
	ctx context.Context
	mu  rlock.Locker
}

func (g goLock) begin(lease time.Duration) <-chan answer {
	return inBackground(func() error { return errorOf(g.mu.Lock(g.ctx, leaseOption(lease)...)) })
}
func (g goLock) try(t *testing.T) bool { return granted(t, errorOf(g.mu.TryLock(g.ctx))) }
func (g goLock) end() <-chan answer    { return inBackground(func() error { return g.mu.Unlock(g.ctx) }) }

// mutex is what the locks with one name have in common.
type mutex interface {
	rlock.Locker
	HoldCount(context.Context) (int, error)
	IsHeld(context.Context) (bool, error)
	IsLocked(context.Context) (bool, error)
	TTL(context.Context) (time.Duration, error)
	ForceUnlock(context.Context) (bool, error)
}

type goMutex struct {
	goLock
	mutex mutex
}

func newGoMutex(ctx context.Context, mu mutex) goMutex { return goMutex{goLock{ctx, mu}, mu} }

func (g goMutex) view(t *testing.T) view {
	return view{got(g.mutex.HoldCount(g.ctx))(t), got(g.mutex.IsHeld(g.ctx))(t), got(g.mutex.IsLocked(g.ctx))(t)}
}
func (g goMutex) ttl(t *testing.T) time.Duration { return got(g.mutex.TTL(g.ctx))(t) }
func (g goMutex) forceUnlock(t *testing.T) bool  { return got(g.mutex.ForceUnlock(g.ctx))(t) }

type goCounter struct {
	ctx     context.Context
	counter *semaphore.Counter
}

func (g goCounter) begin(time.Duration) <-chan answer {
	return inBackground(func() error { return g.counter.Acquire(g.ctx, 1) })
}
func (g goCounter) try(t *testing.T) bool { return granted(t, g.counter.TryAcquire(g.ctx, 1)) }
func (g goCounter) end() <-chan answer {
	return inBackground(func() error { return g.counter.Release(g.ctx, 1) })
}

type goPermit struct {
	ctx  context.Context
	sem  *semaphore.Semaphore
	hold *rlock.Hold
}

func (g *goPermit) begin(lease time.Duration) <-chan answer {
	return inBackground(func() (err error) {
		g.hold, err = g.sem.Acquire(g.ctx, 1, leaseOption(lease)...)
		return err
	})
}

func (g *goPermit) try(t *testing.T) bool {
	var err error
	g.hold, err = g.sem.TryAcquire(g.ctx, 1)
	return granted(t, err)
}
func (g *goPermit) end() <-chan answer { return inBackground(g.hold.Release) }

type javaLock struct{ object }

func (j javaLock) begin(lease time.Duration) <-chan answer {
	return j.start("lock", leaseArgument(lease)...)
}
func (j javaLock) try(t *testing.T) bool { return j.truth(t, "tryLock") }
func (j javaLock) end() <-chan answer    { return j.start("unlock") }
func (j javaLock) view(t *testing.T) view {
	return view{j.number(t, "getHoldCount"), j.truth(t, "isHeldByCurrentThread"), j.truth(t, "isLocked")}
}

func (j javaLock) ttl(t *testing.T) time.Duration {
	return time.Duration(j.number(t, "remainTimeToLive")) * time.Millisecond
}
func (j javaLock) forceUnlock(t *testing.T) bool { return j.truth(t, "forceUnlock") }

type javaCounter struct{ object }

func (j javaCounter) begin(time.Duration) <-chan answer { return j.start("acquire") }
func (j javaCounter) try(t *testing.T) bool             { return j.truth(t, "tryAcquire") }
func (j javaCounter) end() <-chan answer                { return j.start("release") }

type javaPermit struct {
	object
	id string
}

func (j *javaPermit) begin(lease time.Duration) <-chan answer {
	reply := j.start("acquire", leaseArgument(lease)...)
	return inBackground(func() error {
		select {
		case permit := <-reply:
			j.id = permit.value
			return permit.err
		case <-j.vm.ended:
			return errors.New("the JVM has ended")
		}
	})
}

func (j *javaPermit) try(t *testing.T) bool {
	j.id = j.call(t, "tryAcquire")
	return j.id != "null"
}
func (j *javaPermit) end() <-chan answer { return j.start("release", text(j.id)) }
