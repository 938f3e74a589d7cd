package rlock

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/relock-go/relock/internal/engine"
)

// EventType says what happened.
type EventType string

// Each hold that is granted ends in exactly one EventRelease or EventLoss.
const (
	EventWait    EventType = engine.EventWait    // an acquire began to wait
	EventGrant   EventType = engine.EventGrant   // an acquire succeeded
	EventFail    EventType = engine.EventFail    // an acquire returned Err
	EventRenew   EventType = engine.EventRenew   // a renewal was confirmed, or failed with Err
	EventRelease EventType = engine.EventRelease // the holder ended its hold
	EventLoss    EventType = engine.EventLoss    // the hold was lost, or its Client closed
)

// Event is one step in the life of an acquire or a hold. A Multi reports through its members.
type Event struct {
	Type         EventType
	Name         string
	Kind         Kind
	Owner, Label string
	Token        int64
	Time         time.Time
	// Duration is the time waited for a grant or a failure, the time held for a release or
	// a loss, and the round trip of a renewal.
	Duration time.Duration
	// Waited says that an EventWait came before this grant or failure.
	Waited bool
	Err    error
}

// Observer is told what a Client does: in order, after the fact, and on a goroutine of its own,
// so that a slow or panicking one cannot cost a lock. One that falls 65,536 events behind misses
// the next ones. ctx has the values of the acquiring call's context.
type Observer interface {
	Observe(ctx context.Context, e Event)
}

// ObserverFunc makes a function an [Observer].
type ObserverFunc func(context.Context, Event)

// Observe calls f.
func (f ObserverFunc) Observe(ctx context.Context, e Event) { f(ctx, e) }

// WithObserver adds an observer. [Client.Close] waits up to 2 s for each to catch up.
func WithObserver(o Observer) ClientOption {
	return func(c *engine.Config) {
		if engine.IsNil(o) {
			return
		}
		c.Observers = append(c.Observers, func(ctx context.Context, e engine.Event) {
			o.Observe(ctx, Event{
				Type: EventType(e.Type), Name: e.Name, Kind: Kind(e.Kind), Owner: e.Owner, Label: e.Label,
				Token: e.Token, Time: e.Time, Duration: e.Duration, Waited: e.Waited, Err: e.Err,
			})
		})
	}
}

// WithLogger logs losses and what Redis failed to confirm as warnings, and every other
// [Event] at debug level. By default nothing is logged.
func WithLogger(logger *slog.Logger) ClientOption {
	if logger == nil {
		return nil
	}
	return WithObserver(ObserverFunc(func(ctx context.Context, e Event) {
		level := slog.LevelDebug
		if e.Type == EventLoss || errors.Is(e.Err, ErrUnavailable) {
			level = slog.LevelWarn
		}
		if !logger.Enabled(ctx, level) {
			return
		}
		attrs := []slog.Attr{
			slog.String("name", e.Name), slog.String("kind", string(e.Kind)),
			slog.String("owner", e.Owner), slog.Duration("duration", e.Duration),
		}
		if e.Label != "" {
			attrs = append(attrs, slog.String("label", e.Label))
		}
		if e.Err != nil {
			attrs = append(attrs, slog.Any("error", e.Err))
		}
		logger.LogAttrs(ctx, level, "rlock: "+string(e.Type), attrs...)
	}))
}

// Activity is one of a Client's own holds or waiting calls.
type Activity struct {
	Name         string
	Kind         Kind
	Owner, Label string
	Since        time.Time
	// Permits is 0 for a lock.
	Permits int
	// Err is why a hold has ended, if it has.
	Err error
}

// Holds lists the holds that have not been released, oldest first. It does no I/O.
func (c *Client) Holds() []Activity { return activities(c.engine().Holds()) }

// Waiters lists the acquires that have not returned, oldest first. It does no I/O.
func (c *Client) Waiters() []Activity { return activities(c.engine().Waiters()) }

func activities(events []engine.Event) []Activity {
	list := make([]Activity, len(events))
	for i, e := range events {
		list[i] = Activity{Name: e.Name, Kind: Kind(e.Kind), Owner: e.Owner, Label: e.Label, Since: e.Time, Permits: e.Permits, Err: e.Err}
	}
	return list
}
