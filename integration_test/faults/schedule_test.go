//go:build linux || darwin

package faults

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/relock-go/relock/integration_test/faults/history"
)

// rest is the least time between two faults of a track. Clients count replicas once a second,
// so after it they all know of a replica that has come back.
const rest = 1200 * time.Millisecond

// fault does its damage, and returns once it has undone it.
type fault struct {
	name   string
	inject func(dice) error
}

// dice make the choices of one track or actor, which therefore follow from the seed.
type dice struct{ *rand.Rand }

func newDice(seed uint64, stream int) dice { return dice{rand.New(rand.NewPCG(seed, uint64(stream)))} }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

func (d dice) between(least, most time.Duration) time.Duration { return least + d.upTo(most-least) }

// outage lets a fault last: some leases survive the shorter ones, and none the longest.
func (d dice) outage() { time.Sleep(d.between(watchdog/8, watchdog*9/8)) }

func pick[T any](d dice, items []T) T { return items[d.IntN(len(items))] }

// some picks from one to most of the items.
func some[T any](d dice, items []T, most int) (picked []T) {
	for _, i := range d.Perm(len(items))[:1+d.IntN(most)] {
		picked = append(picked, items[i])
	}
	return picked
}

// strike is one injected fault.
type strike struct {
	name     string
	from, to history.Instant
}

func (s strike) String() string {
	return fmt.Sprintf("%.4f to %.4f: %s", s.from.Seconds(), s.to.Seconds(), s.name)
}

// playTrack injects faults one at a time, from a deck that is shuffled whenever it runs out.
// It stops at the end time, but not before each fault has struck once.
func playTrack(d dice, deck []fault, end time.Time) (strikes []strike, err error) {
	for dealt := 0; dealt < len(deck) || dealt > 0 && time.Now().Before(end); dealt++ {
		if dealt%len(deck) == 0 {
			d.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		time.Sleep(d.between(rest, 2*rest))
		next, from := deck[dealt%len(deck)], history.Now()
		err := next.inject(d)
		strikes = append(strikes, strike{next.name, from, history.Now()})
		if err != nil {
			return strikes, fmt.Errorf("%s: %w", next.name, err)
		}
	}
	return strikes, nil
}
