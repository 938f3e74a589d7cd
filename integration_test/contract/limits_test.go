package contract_test

import (
	"math"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

const (
	maxName  = 4096
	maxOwner = 512
	maxLabel = 512
)

var limitPromises = []promise{
	{"NamesMayHoldAnyBytes", everyKind, func(w *world) {
		names := []string{
			" with spaces ", ":a:b:", "{tag}", "{a}{b}", "订单", "\x00\xff\r\n", "%s*?[\\", "~", ":write",
			strings.Repeat("n", maxName-len(w.name)),
		}
		for _, name := range names {
			w.worksAt(w.name + name)
		}
	}},

	{"BracesThatAreNoHashTagAreInvalidOnlyOnACluster", oneName, func(w *world) {
		for _, braces := range []string{"{", "{}", "}{"} {
			if name := w.name + braces; w.topology.cluster {
				expect.That(w.kind.open(w.me, name).Lock(w.ctx)).Fails(w, rlock.ErrInvalid)
			} else {
				w.worksAt(name)
			}
		}
	}},

	{"OwnersAndLabelsMayHoldAnyBytes", everyKind, func(w *world) {
		for _, text := range []string{"a b:c", "{x}", "7", "订单\x00\xff\n#1", strings.Repeat("o", min(maxOwner, maxLabel))} {
			hold := w.take(rlock.WithOwner(w.ctx, text), w.me.lock(), rlock.Label(text))
			w.isShut()
			if w.kind.has(oneName) {
				holder := w.holder()
				require.Equal(w, []string{text, text}, []string{holder.Owner, holder.Label})
			}
			require.NoError(w, hold.Extend(w.ctx, period))
			w.release(hold)
		}
	}},

	{"BadArgumentsAreInvalidAndSendNothing", everyKind, func(w *world) {
		p := w.coldProcess()
		requests := p.network.Count("eval")
		for _, opt := range w.badOptions() {
			expect.That(p.lock().Lock(w.ctx, opt)).Fails(w, rlock.ErrInvalid)
		}
		expect.That(p.lock(rlock.Lease(0)).Lock(w.ctx)).Fails(w, rlock.ErrInvalid)
		for _, owner := range []string{"", "mode", "~1", "a:write", strings.Repeat("o", maxOwner+1)} {
			expect.That(p.lock().Lock(rlock.WithOwner(w.ctx, owner))).Fails(w, rlock.ErrInvalid)
		}
		if w.kind.has(oneMaster) { // Redlock's constructor reports these itself
			for _, name := range []string{"", strings.Repeat("n", maxName+1)} {
				expect.That(w.kind.open(p, name).Lock(w.ctx)).Fails(w, rlock.ErrInvalid)
			}
		}
		expect.That(p.lock().Lock(nil)).Fails(w, rlock.ErrInvalid) //nolint:staticcheck // the bad argument
		expect.Error(w, p.lock().Do(w.ctx, nil), rlock.ErrInvalid)
		require.Zero(w, requests.Requests())
	}},

	{"BadExtensionIsInvalidAndHarmless", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		for _, d := range []time.Duration{-time.Second, 0, math.MaxInt64} {
			expect.Error(w, hold.Extend(w.ctx, d), rlock.ErrInvalid)
		}
		w.release(hold)
	}},

	{"LongestDurationsDoNotOverflow", everyKind, func(w *world) {
		const century = 100 * 365 * 24 * time.Hour
		hold := w.take(w.ctx, w.me.lock(), rlock.Lease(century), rlock.MaxHold(century), rlock.Wait(math.MaxInt64))
		require.NoError(w, hold.Extend(w.ctx, century))
		w.isShut()
		w.release(hold)
	}},
}

func (w *world) badOptions() []rlock.Option {
	opts := []rlock.Option{
		rlock.Wait(-1), rlock.Lease(0), rlock.Lease(9 * time.Millisecond), rlock.Lease(math.MaxInt64),
		rlock.MaxHold(0), rlock.MinHold(-1), rlock.Label(strings.Repeat("l", maxLabel+1)),
	}
	for needs, opt := range map[trait]rlock.Option{
		fenceable: rlock.Fenced(), shuttable: rlock.MinHold(period), reentrant: rlock.NonReentrant(),
	} {
		if !w.kind.has(needs) {
			opts = append(opts, opt)
		}
	}
	return opts
}

// worksAt takes a name through exclusion, waiting and waking.
func (w *world) worksAt(name string) {
	w.Helper()
	w.prepare(name)
	hold := w.take(w.ctx, w.kind.open(w.me, name))
	waiter := w.rival.enqueue(w.ctx, w.rival.opponentAt(name))
	w.release(hold)
	w.release(waiter.Granted(w))
}
