package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

const (
	// longestFairScript is how long one script may keep Redis from other applications.
	longestFairScript = 5 * time.Millisecond
	// sameWithin is how far apart two figures may be and still count as level, or as exact.
	sameWithin = 0.02
)

// target is a range in which the median of a series must lie.
type target struct {
	wording   string
	measure   func(*outcome) series
	format    func(float64) string
	low, high float64
}

type status string

const (
	met      status = "met"
	missed   status = "**missed**"
	unjudged status = "not run"
)

type verdict struct {
	wording, figure string
	status          status
}

func (t target) judge(o *outcome) verdict {
	switch figure := t.measure(o).median(); {
	case math.IsNaN(figure):
		return verdict{t.wording, "", unjudged}
	case t.low <= figure && figure <= t.high:
		return verdict{t.wording, t.format(figure), met}
	default:
		return verdict{t.wording, t.format(figure), missed}
	}
}

func (v verdict) result() string { return strings.TrimPrefix(v.figure+", "+string(v.status), ", ") }

func joinVerdicts(verdicts []verdict, separator string) string {
	texts := make([]string, len(verdicts))
	for i, v := range verdicts {
		texts[i] = v.wording + ": " + v.result()
	}
	return strings.Join(texts, separator)
}

func atLeast(name string, bound float64, format func(float64) string, measure func(*outcome) series) target {
	return target{name + " ≥ " + format(bound), measure, format, bound, math.Inf(1)}
}

func atMost(name string, bound float64, format func(float64) string, measure func(*outcome) series) target {
	return target{name + " ≤ " + format(bound), measure, format, math.Inf(-1), bound}
}

func ratioTo(m metric, among ...worker.Library) func(*outcome) series {
	return func(o *outcome) series { return o.ratio(m, among...) }
}

func ofRelock(of func(sample) float64) func(*outcome) series {
	return func(o *outcome) series { return o.relock(of) }
}

func faster(factor float64) target {
	return atLeast("ratio", factor, times, ratioTo(rateMetric, peers...))
}

func level() target { return faster(1 - sameWithin) }

func nearFloor(share float64) target {
	return atLeast("share of the floor", share, percent, ratioTo(rateMetric, worker.Floor))
}

func halfRedisCPU() target {
	return atMost("Redis CPU to the leanest peer's", 0.5, times, ratioTo(redisCPUMetric, peers...))
}

func shorterWait(factor float64) target {
	return atMost("worst wait to the best Go peer's", factor, times, ratioTo(worstWaitMetric, goPeers...))
}

func fairShares(share float64) target {
	return atLeast("smallest process's share", share, percent, ofRelock(func(s sample) float64 { return slices.Min(s.shares) }))
}

func roundTrips(n float64) target {
	return target{fmt.Sprint(n, " round trips"), ofRelock(roundTripMetric.of), decimal, n - sameWithin, n + sameWithin}
}

func subscribers(n float64) target {
	return target{fmt.Sprint(n, " subscriber connection"), ofRelock(func(s sample) float64 { return s.subscribers }), count, n, n}
}

// flat compares the cost of a unit of work at the largest size with that at the smallest.
func flat(factor float64) target {
	return atMost("growth of unit cost", factor, times, func(o *outcome) series {
		return o.relock(costMetric.of).over(o.series(entrant{0, worker.Relock}, costMetric.of))
	})
}

// shortScripts takes the longest at any size, round by round.
func shortScripts() target {
	return atMost("longest script", longestFairScript.Seconds(), scriptSeconds, func(o *outcome) series {
		longest := o.relock(scriptMetric.of)
		for i := range o.sizes {
			for round, script := range o.series(entrant{i, worker.Relock}, scriptMetric.of) {
				longest[round] = max(longest[round], script)
			}
		}
		return longest
	})
}

func noneLost() target {
	return atMost("locks lost", 0, count, ofRelock(func(s sample) float64 { return float64(s.kept.Lost) }))
}

// noGoroutineEach leaves room for the few that a Client needs however many locks it holds.
func noGoroutineEach() target {
	const few = 16
	return atMost("goroutines for all of them", few, count, ofRelock(func(s sample) float64 { return float64(s.kept.Goroutines) }))
}

func heapEach(bytes float64) target {
	return atMost("heap bytes for each", bytes, count, func(o *outcome) series {
		return o.relock(func(s sample) float64 { return float64(s.kept.HeapBytes) / float64(o.sizes[0].job.Size) })
	})
}

func renewalsPerTrip(n float64) target {
	return atLeast("renewals to a round trip", n, count, ofRelock(func(s sample) float64 {
		return s.renewals / float64(max(s.kept.RoundTrips, 1))
	}))
}
