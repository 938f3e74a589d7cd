package lock_test

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func observing(observe rlock.ObserverFunc) rlock.ClientOption { return rlock.WithObserver(observe) }

func TestObserverSeesAHoldsLifeInOrder(t *testing.T) {
	f := anyServer(t)
	c, blocker := f.client(), f.client().take()
	expect.That(c.mu.TryLock(f.ctx)).Fails(t, rlock.ErrBusy)
	waiter := c.enqueue(rlock.Label("report"), rlock.Fenced())
	time.Sleep(moment)
	f.release(blocker)
	hold := waiter.Granted(t)
	require.NoError(t, hold.Extend(f.ctx, period))
	time.Sleep(moment)
	f.release(hold)
	require.NoError(t, c.Close())

	want := []rlock.EventType{rlock.EventFail, rlock.EventWait, rlock.EventGrant, rlock.EventRenew, rlock.EventRelease}
	events := c.events.Of(append(want, rlock.EventLoss)...)
	require.Len(t, events, len(want))
	for i, event := range events {
		require.Equal(t, want[i], event.Type)
	}
	fail, grant, release := events[0], events[2], events[4]
	expect.Error(t, fail.Err, rlock.ErrBusy)
	require.False(t, fail.Waited)
	for _, event := range []rlock.Event{grant, release} {
		require.GreaterOrEqual(t, event.Duration, moment)
		require.Equal(t, rlock.Event{
			Type: event.Type, Name: name, Kind: rlock.KindLock, Owner: hold.Owner(), Label: "report", Token: hold.Token(),
			Time: event.Time, Duration: event.Duration, Waited: event.Type == rlock.EventGrant,
		}, event)
	}
}

func TestObserverHearsWhyAHoldEnded(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	expect.Ended(t, c.take(rlock.Lease(moment)).Context(), rlock.ErrLost)
	closed := c.take()
	require.NoError(t, c.Close())
	f.release(closed)

	ends := c.events.Of(rlock.EventLoss, rlock.EventRelease)
	require.Len(t, ends, 2)
	expect.Error(t, ends[0].Err, rlock.ErrLost)
	expect.Error(t, ends[1].Err, rlock.ErrClosed)
}

func TestObserverGetsTheCallersValuesAndMayUseTheClient(t *testing.T) {
	type requestID struct{}
	f := anyServer(t)
	var c *client
	seen := make(chan expect.Result[int], 2)
	c = f.client(observing(func(ctx context.Context, _ rlock.Event) {
		_, err := c.mu.IsLocked(f.ctx)
		id, _ := ctx.Value(requestID{}).(int)
		seen <- expect.That(id, err)
	}))
	require.NoError(t, c.mu.Do(context.WithValue(f.ctx, requestID{}, 7), nothing))
	expect.Receive(t, seen, "the grant").Is(t, 7)
	expect.Receive(t, seen, "the release").Is(t, 7)
}

func TestStuckObserverHoldsUpNothing(t *testing.T) {
	f := anyServer(t)
	stuck := make(chan struct{})
	defer close(stuck)
	c := f.client(shortWatchdog, observing(func(context.Context, rlock.Event) { <-stuck }))

	hold := c.take()
	c.events.Await(t, 4, rlock.EventRenew)
	f.release(hold)
	require.NoError(t, c.Close())
}

func TestObserverThatPanicsOrExitsMissesNoLaterEvent(t *testing.T) {
	f := anyServer(t)
	var seen expect.Events
	c := f.client(observing(func(ctx context.Context, event rlock.Event) {
		if seen.Observe(ctx, event); event.Type == rlock.EventGrant {
			panic("broken observer")
		}
		runtime.Goexit()
	}))
	c.cycle()
	c.cycle()
	require.NoError(t, c.Close())
	require.Len(t, seen.Of(rlock.EventGrant, rlock.EventRelease), 4)
}

func TestLoggerWarnsOnlyOfTrouble(t *testing.T) {
	f := anyServer(t)
	var warnings, everything bytes.Buffer
	logTo := func(out *bytes.Buffer, level slog.Level) rlock.ClientOption {
		return rlock.WithLogger(slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})))
	}
	c, proxy := f.proxied(shortWatchdog, logTo(&warnings, slog.LevelInfo), logTo(&everything, slog.LevelDebug))
	c.cycle()
	hold := c.take(rlock.Label("report"))
	expect.Start(f.ctx, c.mu.TryLock).Fails(t, rlock.ErrBusy)
	proxy.Refuse()
	expect.Ended(t, hold.Context(), rlock.ErrLost)
	require.NoError(t, c.Close())

	require.Regexp(t, `^(.*WARN msg="rlock: renew" name=job .*redis unavailable.*\n)+`+
		`.*WARN msg="rlock: loss" name=job kind=lock owner=.* label=report error=.*hold lost.*\n$`, warnings.String())
	for _, event := range []string{"grant", "release", "fail"} {
		require.Contains(t, everything.String(), `DEBUG msg="rlock: `+event+`" name=job`)
	}
}
