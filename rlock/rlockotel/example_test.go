package rlockotel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/relock-go/relock/internal/embedded"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlockotel"
)

func ExampleNew() {
	rdb, stop := embedded.Start() // in your program: redis.NewClient(...)
	defer stop()

	// With no options, New uses the global providers.
	spans := tracetest.NewSpanRecorder()
	observer, err := rlockotel.New(rlockotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
	if err != nil {
		log.Fatal(err)
	}
	c, err := rlock.NewClient(rdb, rlock.WithObserver(observer))
	if err != nil {
		log.Fatal(err)
	}

	if err := rlock.New(c, "order:42").Do(context.Background(), func(context.Context) error { return nil }); err != nil {
		log.Fatal(err)
	}

	c.Close() // delivers the last events, so close the Client before the providers
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// relock.acquire
	// relock.hold
}
