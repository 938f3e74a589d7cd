package rlocktest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/rlocktest"
)

// runTest stands in for `go test`, which would pass a *testing.T.
func runTest(test func(t rlocktest.TB)) {
	for _, failure := range failuresOf(test) {
		fmt.Println("FAIL:", failure)
	}
}

// A test that forgets to release a hold fails.
func ExampleNew() {
	runTest(func(t rlocktest.TB) {
		c, _ := rlocktest.New(t)

		ctx := rlock.WithOwner(context.Background(), "importer")
		if _, err := rlock.New(c, "report").Lock(ctx, rlock.Label("nightly")); err != nil {
			t.Fatalf("%v", err)
		}
	})
	// Output:
	// FAIL: rlocktest: a hold of lock "report" was never released (owner "importer", label "nightly")
}

func ExampleServer_Lose() {
	runTest(func(t rlocktest.TB) {
		c, server := rlocktest.New(t)

		err := rlock.New(c, "report").Do(context.Background(), func(ctx context.Context) error {
			server.Lose("report")
			fmt.Println("told to stop:", ctx.Err() != nil)
			return nil
		})
		fmt.Println("lost:", errors.Is(err, rlock.ErrLost))
	})
	// Output:
	// told to stop: true
	// lost: true
}

func ExampleServer_Disconnect() {
	runTest(func(t rlocktest.TB) {
		c, server := rlocktest.New(t)

		server.Disconnect()
		_, err := rlock.New(c, "report").TryLock(context.Background())
		fmt.Println("unavailable:", errors.Is(err, rlock.ErrUnavailable))
	})
	// Output: unavailable: true
}
