package primitives_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

// The models run the same few sequences every time. The command line overrides this:
// -rapid.seed=0 -rapid.checks=500 explores new ones.
func init() {
	for option, setting := range map[string]string{"seed": "1", "checks": "15", "steps": "40", "nofailfile": "true"} {
		if err := flag.Set("rapid."+option, setting); err != nil {
			panic(err)
		}
	}
}

// trial is one random sequence of operations, on a name of its own.
type trial struct {
	*world
	name    string
	clients []*rlock.Client
}

// trialTB makes a failed check end the trial, which rapid then shrinks, and not the whole test.
type trialTB struct {
	testing.TB
	rapid *rapid.T
}

func (t trialTB) Errorf(format string, args ...any) { t.rapid.Errorf(format, args...) }
func (t trialTB) FailNow()                          { t.rapid.FailNow() }

// checkModel runs random sequences of the actions that build returns.
func checkModel(t *testing.T, build func(*rapid.T, trial) map[string]func(*rapid.T)) {
	w := newWorld(t)
	clients, trials := w.quietClients(2), 0
	rapid.Check(t, func(t *rapid.T) {
		trials++
		own := *w
		own.t = trialTB{w.t, t}
		t.Repeat(build(t, trial{&own, fmt.Sprint(name, trials), clients}))
	})
}

// pick draws one of the candidates, and skips the action if there is none.
func pick[T any](t *rapid.T, candidates []T) T {
	if len(candidates) == 0 {
		t.Skip("nothing to pick")
	}
	return candidates[rapid.IntRange(0, len(candidates)-1).Draw(t, "pick")]
}

// admit waits for waiters to return for as long as the model says that one may,
// in whatever order they do. It then checks that no other has.
func admit[T any](t testing.TB, queue *[]T, call func(T) *waiter, mayReturn func(T) bool, returned func(T)) {
	for slices.ContainsFunc(*queue, mayReturn) {
		var next int
		expect.Eventually(t, true, func() bool {
			next = slices.IndexFunc(*queue, func(entry T) bool { return mayReturn(entry) && call(entry).returned() })
			return next >= 0
		}, "a waiter that the model admits has returned")
		returned((*queue)[next])
		*queue = slices.Delete(*queue, next, next+1)
	}
	for place, entry := range *queue {
		require.False(t, call(entry).returned(), "the waiter in place %d returned, which the model does not admit", place)
	}
}

func (tr trial) awaitWaiters(want int) {
	expect.Eventually(tr.t, want, func() (count int) {
		for _, c := range tr.clients {
			count += len(c.Waiters())
		}
		return count
	}, "waiting calls")
}
