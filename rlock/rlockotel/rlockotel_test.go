package rlockotel_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlockotel"
	"github.com/relock-go/relock/rlock/rlocktest"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// observed is a Client in fake time whose telemetry can be read back.
type observed struct {
	*testing.T
	client  *rlock.Client
	server  *rlocktest.Server
	reader  *sdkmetric.ManualReader
	tracers *sdktrace.TracerProvider
	spans   *tracetest.SpanRecorder
}

func observe(t *testing.T, test func(o *observed), opts ...rlockotel.Option) {
	synctest.Test(t, func(t *testing.T) {
		o := &observed{T: t, reader: sdkmetric.NewManualReader(), spans: tracetest.NewSpanRecorder()}
		o.tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(o.spans))
		observer, err := rlockotel.New(append(opts,
			rlockotel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.reader))),
			rlockotel.WithTracerProvider(o.tracers))...)
		require.NoError(t, err)
		o.client, o.server = rlocktest.New(t, rlock.WithObserver(observer), rlock.WithWatchdog(30*time.Second))
		test(o)
	})
}

func (o *observed) lock(ctx context.Context, name string, opts ...rlock.Option) *rlock.Hold {
	hold, err := rlock.New(o.client, name).Lock(ctx, opts...)
	require.NoError(o, err)
	return hold
}

// series gives each counter's value, and each histogram's count and sum, under its name
// and attribute values.
func (o *observed) series() map[string]float64 {
	synctest.Wait()
	var collected metricdata.ResourceMetrics
	require.NoError(o, o.reader.Collect(o.Context(), &collected))
	key := func(name string, attributes attribute.Set) string {
		for _, a := range attributes.ToSlice() {
			name += " " + a.Value.AsString()
		}
		return name
	}
	series := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				series[key(m.Name, point.Attributes)] = float64(point.Value)
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				series[key(m.Name+".count", point.Attributes)] = float64(point.Count)
				series[key(m.Name+".sum", point.Attributes)] = point.Sum
			}
		}
	}
	return series
}

func TestMetricsFollowHoldsAndWaiters(t *testing.T) {
	observe(t, func(o *observed) {
		hold := o.lock(o.Context(), "order:42")
		go func() {
			_, err := rlock.New(o.client, "order:42").Lock(o.Context(), rlock.Wait(4*time.Second))
			assert.ErrorIs(o, err, rlock.ErrBusy)
		}()
		require.Subset(o, o.series(), map[string]float64{"relock.holds lock": 1, "relock.waiters lock": 1})

		time.Sleep(15 * time.Second)
		require.NoError(o, hold.Release())
		require.Equal(o, map[string]float64{
			"relock.holds lock":                       0,
			"relock.waiters lock":                     0,
			"relock.acquire.duration.count lock ok":   1,
			"relock.acquire.duration.sum lock ok":     0,
			"relock.acquire.duration.count lock busy": 1,
			"relock.acquire.duration.sum lock busy":   4,
			"relock.renew.duration.count lock ok":     1,
			"relock.renew.duration.sum lock ok":       0,
			"relock.hold.duration.count lock ok":      1,
			"relock.hold.duration.sum lock ok":        15,
		}, o.series())
	})
}

func TestEachFailureHasItsOutcome(t *testing.T) {
	observe(t, func(o *observed) {
		fails := func(ctx context.Context, name string, opts ...rlock.Option) {
			_, err := rlock.New(o.client, name).Lock(ctx, opts...)
			require.Error(o, err)
		}
		hold := o.lock(o.Context(), "job")
		fails(o.Context(), "job", rlock.NonReentrant())
		require.NoError(o, o.server.Redis().Set(o.Context(), "text", "data", 0).Err())
		fails(o.Context(), "text")
		ctx, cancel := context.WithCancel(rlock.NewOwner(o.Context()))
		time.AfterFunc(time.Second, cancel)
		fails(ctx, "job")

		o.server.Disconnect()
		fails(o.Context(), "other")
		<-hold.Context().Done()
		require.ErrorIs(o, hold.Release(), rlock.ErrLost)

		o.server.Reconnect()
		hold = o.lock(o.Context(), "last")
		require.NoError(o, o.client.Close())
		require.NoError(o, hold.Release())

		series := o.series()
		require.Subset(o, series, map[string]float64{
			"relock.acquire.duration.count lock deadlock":    1,
			"relock.acquire.duration.count lock invalid":     1,
			"relock.acquire.duration.count lock canceled":    1,
			"relock.acquire.duration.count lock unavailable": 1,
			"relock.hold.duration.count lock lost":           1,
			"relock.hold.duration.count lock closed":         1,
			"relock.holds lock":                              0,
			"relock.waiters lock":                            0,
		})
		require.Positive(o, series["relock.renew.duration.count lock unavailable"])
	})
}

func TestCounterAndLatchAreNotCountedAsHolds(t *testing.T) {
	observe(t, func(o *observed) {
		counter := semaphore.NewCounter(o.client, "tickets")
		require.NoError(o, counter.Add(o.Context(), 1))
		require.NoError(o, counter.Acquire(o.Context(), 1))
		require.NoError(o, latch.New(o.client, "ready").Wait(o.Context()))

		series := o.series()
		for _, kind := range []string{"counter", "latch"} {
			assert.EqualValues(o, 1, series["relock.acquire.duration.count "+kind+" ok"])
			assert.NotContains(o, series, "relock.holds "+kind)
		}
	})
}

func TestNameGroupLabelsMetrics(t *testing.T) {
	observe(t, func(o *observed) {
		for _, name := range []string{"order:1", "order:2", "user:1"} {
			defer o.lock(o.Context(), name).Release()
		}
		require.Subset(o, o.series(), map[string]float64{"relock.holds order lock": 2, "relock.holds user lock": 1})
	}, rlockotel.WithNameGroup(func(name string) string {
		group, _, _ := strings.Cut(name, ":")
		return group
	}))
}

func TestSpansCoverTheWaitAndTheHold(t *testing.T) {
	observe(t, func(o *observed) {
		start := time.Now()
		rival, err := rlock.New(o.server.NewClient(), "job\xff").Lock(o.Context())
		require.NoError(o, err)
		time.AfterFunc(2*time.Second, func() { assert.NoError(o, rival.Release()) })

		ctx, parent := o.tracers.Tracer("test").Start(rlock.WithOwner(o.Context(), "me"), "request")
		hold := o.lock(ctx, "job\xff", rlock.Label("import"), rlock.Fenced())
		time.Sleep(5 * time.Second)
		require.NoError(o, hold.Release())
		synctest.Wait()

		spans := o.spans.Ended()
		require.Len(o, spans, 2)
		for i, want := range []struct {
			name     string
			from, to time.Duration
		}{{"relock.acquire", 0, 2 * time.Second}, {"relock.hold", 2 * time.Second, 7 * time.Second}} {
			span := spans[i]
			assert.Equal(o, want.name, span.Name())
			assert.Equal(o, want.from, span.StartTime().Sub(start))
			assert.Equal(o, want.to, span.EndTime().Sub(start))
			assert.Equal(o, parent.SpanContext(), span.Parent())
			assert.ElementsMatch(o, []attribute.KeyValue{
				attribute.String("relock.name", "job\uFFFD"),
				attribute.String("relock.kind", "lock"),
				attribute.String("relock.owner", "me"),
				attribute.String("relock.label", "import"),
				attribute.String("relock.outcome", "ok"),
				attribute.Int64("relock.token", hold.Token()),
			}, span.Attributes())
		}
	})
}

func TestLossMarksItsSpanAndBusyDoesNot(t *testing.T) {
	observe(t, func(o *observed) {
		hold := o.lock(o.Context(), "job")
		_, err := rlock.New(o.client, "job").TryLock(rlock.NewOwner(o.Context()))
		require.ErrorIs(o, err, rlock.ErrBusy)
		o.server.Lose("job")
		require.ErrorIs(o, hold.Release(), rlock.ErrLost)
		synctest.Wait()

		var statuses []codes.Code
		for _, span := range o.spans.Ended() {
			statuses = append(statuses, span.Status().Code)
		}
		require.Equal(o, []codes.Code{codes.Unset, codes.Unset, codes.Error}, statuses)
	})
}

func TestNilProviderIsInvalid(t *testing.T) {
	for _, opt := range []rlockotel.Option{rlockotel.WithMeterProvider(nil), rlockotel.WithTracerProvider(nil)} {
		_, err := rlockotel.New(opt)
		require.ErrorIs(t, err, rlock.ErrInvalid)
	}
}
