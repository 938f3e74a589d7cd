package rlockotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/relock-go/relock/rlock"
)

// bucketSeconds run from a loopback round trip to a long job. The SDK's own suit milliseconds.
var bucketSeconds = []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

type metrics struct {
	acquire, hold, renew metric.Float64Histogram
	holds, waiters       metric.Int64UpDownCounter
	group                func(name string) string // or nil
}

func newMetrics(meter metric.Meter, group func(string) string) (*metrics, error) {
	var failure error
	histogram := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(bucketSeconds...))
		failure = errors.Join(failure, err)
		return h
	}
	counter := func(name, unit, description string) metric.Int64UpDownCounter {
		c, err := meter.Int64UpDownCounter(name, metric.WithDescription(description), metric.WithUnit(unit))
		failure = errors.Join(failure, err)
		return c
	}
	m := &metrics{
		acquire: histogram("relock.acquire.duration", "Time from asking for a lock to its grant or failure."),
		hold:    histogram("relock.hold.duration", "Time from a grant to its release or loss."),
		renew:   histogram("relock.renew.duration", "Round trip of a renewal."),
		holds:   counter("relock.holds", "{hold}", "Holds in force."),
		waiters: counter("relock.waiters", "{call}", "Calls that are waiting."),
		group:   group,
	}
	return m, failure
}

func (m *metrics) record(ctx context.Context, e rlock.Event) {
	attributes := []attribute.KeyValue{kindKey.String(string(e.Kind))}
	if m.group != nil {
		attributes = append(attributes, groupKey.String(exportable(m.group(e.Name))))
	}
	count := func(c metric.Int64UpDownCounter, change int64) {
		c.Add(ctx, change, metric.WithAttributes(attributes...))
	}
	measure := func(h metric.Float64Histogram) {
		h.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(append(attributes, outcomeKey.String(outcome(e.Err)))...))
	}

	switch e.Type {
	case rlock.EventWait:
		count(m.waiters, 1)
	case rlock.EventGrant, rlock.EventFail:
		measure(m.acquire)
		if e.Waited {
			count(m.waiters, -1)
		}
		// A counter or a latch grants no hold, so no release would follow.
		if e.Type == rlock.EventGrant && e.Kind != rlock.KindCounter && e.Kind != rlock.KindLatch {
			count(m.holds, 1)
		}
	case rlock.EventRelease, rlock.EventLoss:
		measure(m.hold)
		count(m.holds, -1)
	case rlock.EventRenew:
		measure(m.renew)
	}
}
