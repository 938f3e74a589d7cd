package main

import (
	"slices"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

// sample is one round of one entrant. Times are in seconds.
type sample struct {
	rate          float64 // cycles a second
	time          float64 // for a cycle, or the median wake-up
	cost          float64 // that time for each unit of work
	redisCPU      float64 // for a cycle
	roundTrips    float64 // for a cycle
	worstWait     float64
	longestScript float64
	shares        series // of the cycles, for each process
	subscribers   float64
	renewals      float64
	kept          worker.Kept
}

func newSample(s size, duration time.Duration, results []worker.Result, used usage) sample {
	total := worker.Sum(results)
	cycles := float64(total.Cycles)
	m := sample{
		rate:          cycles / total.Elapsed.Seconds(),
		redisCPU:      used.cpu / cycles,
		roundTrips:    used.reads / cycles,
		worstWait:     total.WorstWait.Seconds(),
		longestScript: used.longestScript.Seconds(),
		subscribers:   used.subscribers,
		renewals:      used.expiries,
		kept:          total.Kept,
	}
	// As goroutines stop, the rest meet less contention, so a crowd's late cycles are left out,
	// unless the round was so short that they are most of it.
	if 2*total.Timely >= total.Cycles && s.job.Goroutines > 1 {
		m.rate = float64(total.Timely) / duration.Seconds()
	}
	for _, result := range results {
		m.shares = append(m.shares, float64(result.Timely)/float64(max(total.Timely, 1)))
	}
	m.time = 1 / m.rate
	if s.job.Mode == worker.TakeTurns {
		var wakeUps series
		for _, wakeUp := range total.WakeUps {
			wakeUps = append(wakeUps, wakeUp.Seconds())
		}
		m.time = wakeUps.median()
	}
	m.cost = m.time / float64(max(s.work, 1))
	return m
}

// metric is one figure of a sample.
type metric struct {
	of           func(sample) float64
	format       func(float64) string
	moreIsBetter bool
}

var (
	rateMetric      = metric{func(s sample) float64 { return s.rate }, count, true}
	timeMetric      = metric{func(s sample) float64 { return s.time }, seconds, false}
	costMetric      = metric{func(s sample) float64 { return s.cost }, seconds, false}
	redisCPUMetric  = metric{func(s sample) float64 { return s.redisCPU }, seconds, false}
	roundTripMetric = metric{func(s sample) float64 { return s.roundTrips }, decimal, false}
	worstWaitMetric = metric{func(s sample) float64 { return s.worstWait }, seconds, false}
	scriptMetric    = metric{func(s sample) float64 { return s.longestScript }, scriptSeconds, false}
)

// outcome is a row and its rounds.
type outcome struct {
	row
	samples map[entrant][]sample
	err     error
}

func (o *outcome) series(e entrant, of func(sample) float64) (s series) {
	for _, round := range o.samples[e] {
		s = append(s, of(round))
	}
	return s
}

// relock is Relock's series at the largest size.
func (o *outcome) relock(of func(sample) float64) series {
	return o.series(entrant{len(o.sizes) - 1, worker.Relock}, of)
}

// best picks, by its median, the best of these libraries that ran. The series is empty if none did.
func (o *outcome) best(m metric, among []worker.Library) (library worker.Library, best series) {
	for _, candidate := range among {
		s := o.series(entrant{0, candidate}, m.of)
		if len(s) > 0 && (best == nil || s.median() > best.median() == m.moreIsBetter) {
			library, best = candidate, s
		}
	}
	return library, best
}

// ratio is Relock's figure over the best of these libraries', round by round.
func (o *outcome) ratio(m metric, among ...worker.Library) series {
	_, best := o.best(m, among)
	return o.relock(m.of).over(best)
}

// verdicts judges the row's own targets, and last the one that every row has.
func (o *outcome) verdicts() (all []verdict) {
	for _, t := range append(slices.Clone(o.targets), shortScripts()) {
		all = append(all, t.judge(o))
	}
	return all
}

func (o *outcome) summary() string {
	if o.err != nil {
		return "FAILED: " + o.err.Error()
	}
	return joinVerdicts(o.verdicts(), "; ")
}
