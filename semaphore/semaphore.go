// Package semaphore caps concurrency across processes. A [Semaphore] leases its permits, so those
// of a crashed holder return. A [Counter] is Redisson's plain RSemaphore, which has no leases.
package semaphore

import (
	"context"
	"encoding/hex"
	"strconv"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/rlock"
)

// Semaphore hands out weighted permits in arrival order, so a large request is not starved.
// They are leased, renewed and lost as locks are, and are not reentrant. No release, expiry or
// restart of a client adds capacity. It is safe to share.
type Semaphore struct {
	client *rlock.Client
	lock   *engine.Lock
	limit  int
	stored bool
}

// New returns a semaphore that judges each request by this limit. It needs no set-up, leaves
// nothing in Redis when idle, and a changed limit takes effect as it is deployed.
// It does no I/O. opts are defaults for each call.
func New(c *rlock.Client, name string, limit int, opts ...rlock.Option) *Semaphore {
	lock := primitive.Permits.At((*engine.Engine)(c), name, engine.Apply(engine.Options{}, opts))
	return &Semaphore{client: c, lock: lock, limit: limit}
}

// Open returns a semaphore whose limit is stored in Redis, shared with Java's
// RPermitExpirableSemaphore. Until one is set, acquiring gives [rlock.ErrInvalid].
// It does no I/O. opts are defaults for each call.
func Open(c *rlock.Client, name string, opts ...rlock.Option) *Semaphore {
	lock := primitive.StoredPermits.At((*engine.Engine)(c), name, engine.Apply(engine.Options{}, opts))
	return &Semaphore{client: c, lock: lock, stored: true}
}

// Name is the name given to the constructor.
func (s *Semaphore) Name() string { return s.lock.Name() }

func (s *Semaphore) checkLimit(action string) error {
	if !s.stored && (s.limit < 1 || s.limit > primitive.MaxAmount) {
		return errs.During(action, s.Name(), errs.Invalidf("the limit must be from 1 to %d, not %d", primitive.MaxAmount, s.limit))
	}
	return nil
}

func (s *Semaphore) permits(n int) (*engine.Lock, error) {
	err := s.checkLimit("acquire")
	switch {
	case err != nil:
	case !s.stored && n > s.limit:
		err = errs.During("acquire", s.Name(), errs.Invalidf("%d permits are more than the limit of %d", n, s.limit))
	default:
		err = primitive.CheckAmount("acquire", s.Name(), n, 1, engine.MaxCount)
	}
	return s.lock.Weighted(n, s.limit), err
}

func (s *Semaphore) acquire(ctx context.Context, n int, options engine.Options) (*rlock.Hold, error) {
	lock, err := s.permits(n)
	if err != nil {
		return nil, err
	}
	h, err := lock.Acquire(ctx, options)
	return (*rlock.Hold)(h), err
}

// Acquire waits for n permits, from 1 to 10,000, until ctx or [rlock.Wait] ends.
// More than the limit is [rlock.ErrInvalid].
func (s *Semaphore) Acquire(ctx context.Context, n int, opts ...rlock.Option) (*rlock.Hold, error) {
	return s.acquire(ctx, n, engine.Apply(s.lock.Defaults(), opts))
}

// TryAcquire makes one attempt, unless this call passes [rlock.Wait]. It never passes the queue.
func (s *Semaphore) TryAcquire(ctx context.Context, n int, opts ...rlock.Option) (*rlock.Hold, error) {
	return s.acquire(ctx, n, engine.Apply(s.lock.Defaults().Single(), opts))
}

// Do runs fn under n permits, as [rlock.Mutex.Do] does under a lock.
func (s *Semaphore) Do(ctx context.Context, n int, fn func(context.Context) error, opts ...rlock.Option) error {
	lock, err := s.permits(n)
	if err != nil {
		return err
	}
	return lock.Do(ctx, engine.Apply(lock.Defaults(), opts), fn)
}

// Release returns the permits that [rlock.Hold.PermitID] or Java's acquire named, from any
// process. Their Hold, if it is still in use, is lost. Permits that have been returned or have
// expired give [rlock.ErrNotHeld]. It works under a cancelled context.
func (s *Semaphore) Release(ctx context.Context, permitID string) error {
	permit, err := hex.DecodeString(permitID)
	if err != nil || len(permit) == 0 {
		return errs.During("release", s.Name(), errs.Invalidf("%.40q is not a permit id", permitID))
	}
	released, err := s.lock.Changed(ctx, engine.Request{Action: "release", Step: "evict", Detail: string(permit), Releases: true})
	if err == nil && !released {
		return errs.During("release", s.Name(), errs.ErrNotHeld)
	}
	return err
}

func (s *Semaphore) usage(ctx context.Context) (inUse, limit int, err error) {
	const action = "count the permits of"
	if err := s.checkLimit(action); err != nil {
		return 0, 0, err
	}
	reply, err := s.lock.Read(ctx, engine.Request{Action: action, Step: "usage"})
	if err != nil {
		return 0, 0, err
	}
	return int(reply.Int(0)), s.limit + int(reply.Int(1)), nil
}

// Available is how many permits are free. It is negative while a lowered limit drains.
func (s *Semaphore) Available(ctx context.Context) (int, error) {
	inUse, limit, err := s.usage(ctx)
	return limit - inUse, err
}

// InUse is how many permits are out.
func (s *Semaphore) InUse(ctx context.Context) (int, error) {
	inUse, _, err := s.usage(ctx)
	return inUse, err
}

// Limit is the limit given to [New], or the stored one, or 0 if none is stored.
func (s *Semaphore) Limit(ctx context.Context) (int, error) {
	_, limit, err := s.usage(ctx)
	return limit, err
}

// Inspect describes the semaphore and its holders.
func (s *Semaphore) Inspect(ctx context.Context) (rlock.Info, error) {
	inUse, limit, err := s.usage(ctx)
	if err != nil {
		return rlock.Info{}, err
	}
	info, err := s.client.Inspect(ctx, s.Name())
	if err != nil {
		return rlock.Info{}, err
	}
	if info.Kind == rlock.KindNumber {
		info.Kind = rlock.KindSemaphore
	}
	info.Limit, info.Available = limit, limit-inUse
	return info, nil
}

func (s *Semaphore) changeLimit(ctx context.Context, action, step string, n, least int) (bool, error) {
	if !s.stored {
		return false, errs.During(action, s.Name(), errs.Invalidf("only a semaphore from Open has a stored limit"))
	}
	if err := primitive.CheckAmount(action, s.Name(), n, least, primitive.MaxAmount); err != nil {
		return false, err
	}
	return s.lock.Changed(ctx, engine.Request{Action: action, Step: step, Subject: strconv.Itoa(n)})
}

// SetLimit stores a limit, or changes it. Lowering it revokes nothing: the permits drain.
// Like the other methods that change the limit, it needs a semaphore from [Open].
func (s *Semaphore) SetLimit(ctx context.Context, n int) error {
	_, err := s.changeLimit(ctx, "set the limit of", "set", n, 0)
	return err
}

// TrySetLimit stores a limit only if there is none, and reports whether it did.
func (s *Semaphore) TrySetLimit(ctx context.Context, n int) (bool, error) {
	return s.changeLimit(ctx, "set the limit of", "try_set", n, 0)
}

// AddLimit moves the stored limit up or down, though not below 0.
func (s *Semaphore) AddLimit(ctx context.Context, delta int) error {
	_, err := s.changeLimit(ctx, "change the limit of", "add", delta, -primitive.MaxAmount)
	return err
}

// Delete removes the stored limit and the permits, whose holders lose them.
// It reports whether there was anything to remove.
func (s *Semaphore) Delete(ctx context.Context) (bool, error) {
	return s.changeLimit(ctx, "delete", "delete", 0, 0)
}
