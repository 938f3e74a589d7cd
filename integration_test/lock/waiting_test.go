package lock_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func TestWaiterTriesWhenTheHoldersTTLEnds(t *testing.T) {
	f := anyServer(t)
	holder, c := f.client(), f.client()
	// An expiry sends no message, and the backstop is not yet due. A busy machine gets more rounds.
	expect.Eventually(t, true, func() bool {
		start := time.Now()
		holder.take(rlock.Lease(moment))
		c.cycle()
		return time.Since(start) < backstop
	}, "a waiter entered before the backstop")
}

func TestHundredWaitersAskAboutOnceASecond(t *testing.T) {
	const waiters = 100
	f := anyServer(t)
	c, proxy := f.proxied()
	f.client().take()
	for range waiters {
		expect.Start(f.ctx, c.mu.Lock)
	}
	c.events.Await(t, waiters, rlock.EventWait)
	f.awaitChannels(1)
	time.Sleep(moment)

	attempts, start := proxy.Count("acquire "), time.Now()
	time.Sleep(3 * backstop)
	require.LessOrEqual(t, attempts.Occurrences(), int(time.Since(start)/backstop)+2)
}

func TestFiveThousandNamesShareConnectionsAndLeaveNothing(t *testing.T) {
	const names = 5000
	f := on(t, testbed.StartReal(t))
	// No renewal falls due, so the test's load cannot cost a hold.
	unhurried := rlock.WithWatchdog(expect.Forever)
	holder, c := f.client(unhurried), f.client(unhurried)
	baseline := runtime.NumGoroutine()
	holds := holder.takeMany(names)

	impatient, cancel := context.WithCancel(f.ctx)
	defer cancel()
	waiters := make([]expect.Pending, names)
	for i := range waiters {
		waiters[i] = expect.Start([]context.Context{f.ctx, impatient}[i%2], c.numbered(i).Lock)
	}
	f.awaitChannels(names)
	clients := expect.That(f.rdb.ClientList(f.ctx).Result()).OK(t)
	require.Less(t, strings.Count(clients, "\n"), 20, "connections")
	require.Less(t, runtime.NumGoroutine()-baseline-names, 50, "goroutines beside the callers'")

	cancel()
	for i := 1; i < names; i += 2 {
		waiters[i].Fails(t, context.Canceled)
	}
	f.awaitChannels(names / 2)
	f.release(holds...)
	holds = holds[:0]
	for i := 0; i < names; i += 2 {
		holds = append(holds, waiters[i].Granted(t))
	}
	f.release(holds...)

	f.awaitChannels(0)
	f.awaitNoKeys()
	expect.Eventually(t, baseline, func() int { return max(runtime.NumGoroutine(), baseline) }, "goroutines")
}
