package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/keys"
	"github.com/relock-go/relock/internal/wire"
)

// Request is a step that neither takes a hold nor has one in hand.
// Its arguments are the subject, the lock's channel, the kind's flags and the detail.
type Request struct {
	// Action names it in errors.
	Action          string
	Step            string
	Subject, Detail string
	// Args, if set, replace the usual arguments.
	Args []string
	// Releases says that it gives something back, so must go out under a cancelled context
	// and after Close.
	Releases bool
}

// Read runs a step that is safe to repeat as it is.
func (l *Lock) Read(ctx context.Context, r Request) (wire.Reply, error) {
	return l.request(ctx, r, &wire.Call{Keys: l.keys})
}

// Number is Read for a step that answers with one number.
func (l *Lock) Number(ctx context.Context, r Request) (int64, error) {
	reply, err := l.Read(ctx, r)
	return reply.Int(0), err
}

// Change runs a step under a receipt, so that it counts once however often it is sent.
func (l *Lock) Change(ctx context.Context, r Request) (int64, error) { return l.change(ctx, r) }

// Changed is Change for a step that answers whether it did anything.
func (l *Lock) Changed(ctx context.Context, r Request) (bool, error) {
	n, err := l.change(ctx, r)
	return n != 0, err
}

func (t *target) change(ctx context.Context, r Request) (int64, error) {
	if err := t.usable(ctx); err != nil {
		return 0, t.fail(r.Action, err)
	}
	receipt := keys.Receipt(t.key(), t.engine.identity.NextID())
	reply, err := t.request(ctx, r, &wire.Call{
		Keys: t.keysWith(receipt), Confirm: true,
		Receiver: wire.ReceiverFunc(func(c *wire.Call) {
			if !c.Stray && (c.Err == nil || c.Ran) {
				t.forget(receipt)
			}
			(*hinter)(t).Answered(c)
		}),
	})
	return reply.Int(0), err
}

// forget removes a receipt that no late copy can need.
func (t *target) forget(receipt string) {
	t.store.Send(&wire.Call{
		Script: t.kind.Script, Step: "forget", Keys: []string{receipt},
		Background: true, Unhurried: true, RetryUntil: time.Now().Add(wire.Patience),
	})
}

func (t *target) request(ctx context.Context, r Request, call *wire.Call) (wire.Reply, error) {
	err := t.usable(ctx)
	switch {
	case err != nil:
	case r.Releases:
		ctx = context.WithoutCancel(ctx)
	case t.store.Closed():
		err = errs.ErrClosed
	default:
		err = ctx.Err()
	}
	if err != nil {
		return wire.Reply{}, t.fail(r.Action, err)
	}

	done, receiver := make(chan struct{}), call.Receiver
	call.Script, call.Step, call.RetryUntil = t.kind.Script, r.Step, time.Now().Add(wire.Patience)
	if call.Args = r.Args; r.Args == nil {
		call.Args = []string{r.Subject, t.channel, t.kind.Flags, r.Detail}
	}
	call.Receiver = wire.ReceiverFunc(func(c *wire.Call) {
		if receiver != nil {
			receiver.Answered(c)
		}
		close(done)
	})
	t.store.Send(call)
	select {
	case <-done:
	case <-ctx.Done():
		return wire.Reply{}, t.fail(r.Action, interrupted(ctx))
	}
	if call.Err != nil {
		return wire.Reply{}, t.fail(r.Action, call.Err)
	}
	return call.Reply, nil
}

// interrupted is the error of a call whose context ended before Redis answered.
func interrupted(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", errs.ErrSilent, ctx.Err())
	}
	return ctx.Err()
}

// HoldCount is the calling owner's count in Redis.
func (l *Lock) HoldCount(ctx context.Context) (int, error) {
	owner, _, err := l.caller(ctx)
	if err != nil {
		return 0, l.fail("count holds of", err)
	}
	count, err := l.Number(ctx, Request{Action: "count holds of", Step: wire.Depth, Subject: owner})
	return int(count), err
}

// LastToken is the value of the fencing counter.
func (l *Lock) LastToken(ctx context.Context) (int64, error) {
	r := Request{Action: "read the token of", Step: wire.LastToken}
	if err := l.usable(ctx); err != nil {
		return 0, l.fail(r.Action, err)
	}
	reply, err := l.request(ctx, r, &wire.Call{Keys: l.keysWith(keys.Token(l.key()))})
	return reply.Int(0), err
}

// As returns the same name in the same store under another kind, keeping any constructor error.
func (l *Lock) As(kind *Kind, layout Layout) *Lock {
	if l.err != nil || l.engine == nil {
		return l
	}
	other := *l
	other.kind = kind
	other.keys, other.channel = layout(l.key(), l.engine.home.IsCluster())
	return &other
}

// Key is the name with the Client's prefix, or "" if the lock is unusable.
func (l *Lock) Key() string {
	if len(l.keys) == 0 {
		return ""
	}
	return l.key()
}
