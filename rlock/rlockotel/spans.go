package rlockotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/relock-go/relock/rlock"
)

// spanNames are the events that end a span. Each carries its own duration, so nothing is kept
// between events, and a dropped event cannot leave a span open.
var spanNames = map[rlock.EventType]string{
	rlock.EventGrant:   "relock.acquire",
	rlock.EventFail:    "relock.acquire",
	rlock.EventRelease: "relock.hold",
	rlock.EventLoss:    "relock.hold",
}

func recordSpan(ctx context.Context, tracer trace.Tracer, e rlock.Event) {
	name, ok := spanNames[e.Type]
	if !ok {
		return
	}
	attributes := []attribute.KeyValue{
		nameKey.String(exportable(e.Name)),
		kindKey.String(string(e.Kind)),
		ownerKey.String(exportable(e.Owner)),
		outcomeKey.String(outcome(e.Err)),
	}
	if e.Label != "" {
		attributes = append(attributes, labelKey.String(exportable(e.Label)))
	}
	if e.Token != 0 {
		attributes = append(attributes, tokenKey.Int64(e.Token))
	}
	_, span := tracer.Start(ctx, name, trace.WithTimestamp(e.Time.Add(-e.Duration)), trace.WithAttributes(attributes...))
	// A busy lock and a caller who left are a lock doing its job.
	if e.Err != nil && !errors.Is(e.Err, rlock.ErrBusy) && !errors.Is(e.Err, context.Canceled) {
		span.SetStatus(codes.Error, exportable(e.Err.Error()))
	}
	span.End(trace.WithTimestamp(e.Time))
}
