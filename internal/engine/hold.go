package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/owner"
)

// Hold is one grant, or the grants of a Multi together. The public Hold is defined on it.
type Hold struct {
	base context.Context // the acquiring call's
	lease
	group *group // set if this is a Multi's hold

	// The members of a Multi can belong to several engines, so ending has a mutex of its own.
	// It is taken after an engine's, and a member's before its Multi's.
	mu      sync.Mutex
	cause   error
	signals *signals
}

// signals are what a hold's end sets off. Most holds have none.
type signals struct {
	ctx     *holdContext
	cancels []context.CancelCauseFunc
	whole   *Hold // the Multi that this is a member of
}

// errReleased marks a hold that its holder ended.
var errReleased = errs.Because(errs.ErrNotHeld, "already released")

var errNilHold = errs.During("release", "", errs.Because(errs.ErrNotHeld, "the Hold is nil"))

// Made reports whether h came from an acquire.
func (h *Hold) Made() bool { return h != nil && h.base != nil }

// parts are the single holds that make up h.
func (h *Hold) parts() []*Hold {
	switch {
	case !h.Made():
		return nil
	case h.group != nil:
		return h.group.members
	}
	return []*Hold{h}
}

// first describes the hold, or a Multi's first member.
func (h *Hold) first() Event {
	if !h.Made() {
		return Event{}
	}
	return h.parts()[0].describe()
}

// Name is the lock's name, or that of a Multi's first member.
func (h *Hold) Name() string { return h.first().Name }

// Owner is the hold's owner, or that of a Multi's first member.
func (h *Hold) Owner() string { return h.first().Owner }

// Token is the fencing token, or that of a Multi's first fenced member.
func (h *Hold) Token() int64 {
	for _, part := range h.parts() {
		if part.token != 0 {
			return part.token
		}
	}
	return 0
}

// Deadline is when the hold will be lost unless a renewal is confirmed first.
func (h *Hold) Deadline() (deadline time.Time) {
	for _, part := range h.parts() {
		if own := part.since.Add(time.Duration(part.trusted.Load())); deadline.IsZero() || own.Before(deadline) {
			deadline = own
		}
	}
	return deadline
}

// Permit is the first member of a semaphore's hold, or "".
func (h *Hold) Permit() string {
	if h.first().Permits == 0 {
		return ""
	}
	return h.id
}

// Members are a Multi's holds in the order given to it, or nil.
func (h *Hold) Members() []*Hold {
	if !h.Made() || h.group == nil {
		return nil
	}
	return h.group.members
}

// end keeps the first cause.
func (h *Hold) end(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cause != nil {
		return
	}
	h.cause = cause
	if h.signals == nil {
		return
	}
	for _, cancel := range h.signals.cancels {
		cancel(h.contextCause())
	}
	if whole := h.signals.whole; whole != nil {
		whole.end(h.causeForWhole())
	}
}

func (h *Hold) contextCause() error {
	if h.cause == errReleased { //nolint:errorlint // this very value
		return context.Canceled
	}
	return h.cause
}

func (h *Hold) causeForWhole() error {
	if h.cause == errReleased { //nolint:errorlint // this very value
		return h.fail("hold", errs.Because(errs.ErrLost, "released apart from its Multi"))
	}
	return h.cause
}

func (h *Hold) ended() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cause
}

// Err is nil while the hold can be relied on. It looks at the clock, since timers can be late.
func (h *Hold) Err() error {
	if !h.Made() {
		return errNilHold
	}
	if h.ended() == nil {
		now := time.Now()
		for _, part := range h.parts() {
			if now.Sub(part.since) >= time.Duration(part.trusted.Load()) {
				part.engine.mu.Lock()
				part.expire(now)
				part.engine.mu.Unlock()
			}
		}
	}
	err := h.ended()
	if err == errReleased { //nolint:errorlint // this very value
		return errs.During("hold", h.Name(), err)
	}
	return err
}

func (h *Hold) signalled() *signals {
	if h.signals == nil {
		h.signals = &signals{}
	}
	return h.signals
}

// derive returns a context that ends with parent and with the hold. The caller has h.mu.
func (h *Hold) derive(parent context.Context) *holdContext {
	ctx, cancel := context.WithCancelCause(parent)
	if h.cause != nil {
		cancel(h.contextCause())
	}
	h.signalled().cancels = append(h.signals.cancels, cancel)
	explicit, _ := parent.Value(owner.Key{}).(string)
	return &holdContext{Context: ctx, hold: h, owner: explicit}
}

// Context has the acquiring context's values, and ends when the hold does.
func (h *Hold) Context() context.Context {
	if !h.Made() {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(errNilHold)
		return ctx
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.signalled().ctx == nil {
		h.signals.ctx = h.derive(context.WithoutCancel(h.base))
	}
	return h.signals.ctx
}

// run releases the hold however fn ends.
func (h *Hold) run(ctx context.Context, fn func(context.Context) error) (err error) {
	h.mu.Lock()
	ctx = h.derive(ctx)
	h.mu.Unlock()
	defer func() {
		if releaseErr := h.Release(); releaseErr != nil {
			err = errors.Join(err, releaseErr)
		}
	}()
	return fn(ctx)
}

type holdKey struct{}

// holdContext answers for the owner itself, so that finding it takes no longer at depth.
type holdContext struct {
	context.Context
	hold  *Hold
	owner string
}

func (c *holdContext) Value(key any) any {
	switch key.(type) {
	case holdKey:
		return c.hold
	case owner.Key:
		if c.owner == "" {
			return nil
		}
		return c.owner
	}
	return c.Context.Value(key)
}

// From returns the innermost hold whose context ctx is under, or nil.
func From(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	return h
}
