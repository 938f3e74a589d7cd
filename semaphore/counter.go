package semaphore

import (
	"context"
	"strconv"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/rlock"
)

// Counter is a bare number of free permits: Redisson's RSemaphore. It has no owners, leases,
// ceiling or order, so anyone may release, a crashed process keeps what it took, and a large
// request can be passed for ever. A change counts once, even when it has to be sent again.
// It is safe to share.
type Counter struct{ lock *engine.Lock }

// NewCounter returns the counter at name. It does no I/O. A missing counter has 0 permits.
func NewCounter(c *rlock.Client, name string) *Counter {
	return &Counter{primitive.Counter.At((*engine.Engine)(c), name, engine.Options{})}
}

// Name is the name given to [NewCounter].
func (c *Counter) Name() string { return c.lock.Name() }

func (c *Counter) acquire(ctx context.Context, n int, options engine.Options) error {
	if err := primitive.CheckAmount("acquire", c.Name(), n, 0, primitive.MaxAmount); err != nil || n == 0 {
		return err
	}
	_, err := c.lock.Weighted(n, 0).Acquire(ctx, options)
	return err
}

// Acquire takes n permits, waiting until ctx or [rlock.Wait] ends. A failed call takes none.
func (c *Counter) Acquire(ctx context.Context, n int, opts ...rlock.Option) error {
	return c.acquire(ctx, n, engine.Apply(engine.Options{}, opts))
}

// TryAcquire makes one attempt, unless this call passes [rlock.Wait]. A refusal is [rlock.ErrBusy].
func (c *Counter) TryAcquire(ctx context.Context, n int, opts ...rlock.Option) error {
	return c.acquire(ctx, n, engine.Apply(engine.Options{}.Single(), opts))
}

func (c *Counter) change(ctx context.Context, r engine.Request, n, least int) (bool, error) {
	if err := primitive.CheckAmount(r.Action, c.Name(), n, least, primitive.MaxAmount); err != nil {
		return false, err
	}
	r.Subject = strconv.Itoa(n)
	return c.lock.Changed(ctx, r)
}

// Release adds n permits, creating the counter if need be. It works under a cancelled context.
// After [rlock.ErrUnavailable] they may or may not have been added.
func (c *Counter) Release(ctx context.Context, n int) error {
	if n == 0 {
		return nil
	}
	_, err := c.change(ctx, engine.Request{Action: "release", Step: "add", Releases: true}, n, 0)
	return err
}

// ReleaseIfExists is Release for a counter that exists, and reports whether it does.
func (c *Counter) ReleaseIfExists(ctx context.Context, n int) (bool, error) {
	return c.change(ctx, engine.Request{Action: "release", Step: "add_if_exists", Releases: true}, n, 0)
}

// Add adds or removes permits. The count may go below 0.
func (c *Counter) Add(ctx context.Context, delta int) error {
	_, err := c.change(ctx, engine.Request{Action: "add to", Step: "add"}, delta, -primitive.MaxAmount)
	return err
}

// TrySet creates the counter with n permits, and reports false if it exists.
func (c *Counter) TrySet(ctx context.Context, n int) (bool, error) {
	return c.change(ctx, engine.Request{Action: "set", Step: "try_set"}, n, -primitive.MaxAmount)
}

// TrySetFor is TrySet for a counter that disappears after ttl.
func (c *Counter) TrySetFor(ctx context.Context, n int, ttl time.Duration) (bool, error) {
	if err := engine.CheckSpan("TrySetFor", ttl, time.Millisecond); err != nil {
		return false, errs.During("set", c.Name(), err)
	}
	return c.change(ctx, engine.Request{Action: "set", Step: "try_set", Detail: engine.Millis(ttl)}, n, -primitive.MaxAmount)
}

// Expire makes the counter disappear after ttl, and reports whether it exists.
func (c *Counter) Expire(ctx context.Context, ttl time.Duration) (bool, error) {
	if err := engine.CheckSpan("Expire", ttl, time.Millisecond); err != nil {
		return false, errs.During("expire", c.Name(), err)
	}
	return c.lock.Changed(ctx, engine.Request{Action: "expire", Step: "expire", Detail: engine.Millis(ttl)})
}

// Available is how many permits are free.
func (c *Counter) Available(ctx context.Context) (int, error) {
	n, err := c.lock.Number(ctx, engine.Request{Action: "count the permits of", Step: "get"})
	return int(n), err
}

// Drain takes all the free permits, and returns how many there were. A negative count stays.
func (c *Counter) Drain(ctx context.Context) (int, error) {
	n, err := c.lock.Change(ctx, engine.Request{Action: "drain", Step: "drain"})
	return int(n), err
}

// Delete removes the counter, and reports whether it existed.
func (c *Counter) Delete(ctx context.Context) (bool, error) {
	return c.lock.Changed(ctx, engine.Request{Action: "delete", Step: "delete"})
}
