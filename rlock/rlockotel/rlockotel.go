// Package rlockotel turns a Client's events into OpenTelemetry metrics and spans.
//
// The metrics are the histograms relock.acquire.duration, relock.hold.duration and
// relock.renew.duration, and the up-down counters relock.holds and relock.waiters. All carry
// relock.kind, and the histograms relock.outcome. None carries a lock's name unless
// [WithNameGroup] asks for it, since names are often unbounded.
//
// The spans relock.acquire and relock.hold are children of the acquiring call's span. They are
// recorded after the fact with their true times, so they are never the parent of other work.
package rlockotel

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/relock-go/relock/rlock"
)

const scope = "github.com/relock-go/relock/rlock/rlockotel"

const (
	kindKey    attribute.Key = "relock.kind"
	outcomeKey attribute.Key = "relock.outcome"
	groupKey   attribute.Key = "relock.group"
	nameKey    attribute.Key = "relock.name"
	ownerKey   attribute.Key = "relock.owner"
	labelKey   attribute.Key = "relock.label"
	tokenKey   attribute.Key = "relock.token"
)

// Option configures [New].
type Option func(*config)

type config struct {
	meters  metric.MeterProvider
	tracers trace.TracerProvider
	group   func(name string) string
}

// WithMeterProvider sets where metrics go. The default is the global provider.
func WithMeterProvider(p metric.MeterProvider) Option { return func(c *config) { c.meters = p } }

// WithTracerProvider sets where spans go. The default is the global provider.
func WithTracerProvider(p trace.TracerProvider) Option { return func(c *config) { c.tracers = p } }

// WithNameGroup gives every metric the attribute relock.group, which group derives from the
// lock's name. It must return few distinct values, such as "order" for "order:42", and always
// the same one for a name.
func WithNameGroup(group func(name string) string) Option {
	return func(c *config) { c.group = group }
}

// New returns an Observer for [rlock.WithObserver]. Several Clients may share it.
func New(opts ...Option) (rlock.Observer, error) {
	c := config{meters: otel.GetMeterProvider(), tracers: otel.GetTracerProvider()}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	if c.meters == nil || c.tracers == nil {
		return nil, fmt.Errorf("rlockotel: %w: a provider is nil", rlock.ErrInvalid)
	}
	m, err := newMetrics(c.meters.Meter(scope), c.group)
	if err != nil {
		return nil, fmt.Errorf("rlockotel: create instruments: %w", err)
	}
	tracer := c.tracers.Tracer(scope)
	return rlock.ObserverFunc(func(ctx context.Context, e rlock.Event) {
		m.record(ctx, e)
		recordSpan(ctx, tracer, e)
	}), nil
}

// outcome tries the library's errors first: a timed-out wait also matches the context's error.
func outcome(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, rlock.ErrClosed):
		return "closed"
	case errors.Is(err, rlock.ErrLost):
		return "lost"
	case errors.Is(err, rlock.ErrBusy):
		return "busy"
	case errors.Is(err, rlock.ErrUnavailable):
		return "unavailable"
	case errors.Is(err, rlock.ErrDeadlock):
		return "deadlock"
	case errors.Is(err, rlock.ErrInvalid):
		return "invalid"
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return "canceled"
	}
	return "error"
}

// exportable mends text: a name may be any bytes, and invalid UTF-8 fails a whole OTLP batch.
func exportable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
