package main

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

func TestMedianAndSpread(t *testing.T) {
	odd := series{110, 80, 100}
	assert.Equal(t, 100.0, odd.median())
	assert.Equal(t, series{110, 80, 100}, odd, "the rounds must stay in order")
	assert.InDelta(t, 0.15, odd.spread(), 1e-9)
	assert.Equal(t, 2.5, series{4, 1, 3, 2}.median())
	assert.Zero(t, series{0, 0}.spread())
	assert.True(t, math.IsNaN(series{}.median()))
}

func TestRatiosPairTheRounds(t *testing.T) {
	assert.Equal(t, series{2, 2, 10}, series{20, 200, 100}.over(series{10, 100, 10}))
	assert.Empty(t, series{1}.over(nil))
}

func TestCrowdsLateCyclesCountForCostsButNotForRate(t *testing.T) {
	results := []worker.Result{
		{Cycles: 40, Timely: 30, Elapsed: time.Second, WorstWait: time.Millisecond},
		{Cycles: 160, Timely: 70, Elapsed: 2 * time.Second, WorstWait: time.Second},
	}
	s := newSample(size{job: oneName(worker.Lock, 16), work: 5}, 500*time.Millisecond, results, usage{cpu: 1, reads: 400})
	assert.Equal(t, sample{
		rate: 200, time: 0.005, cost: 0.001, redisCPU: 0.005, roundTrips: 2, worstWait: 1, shares: series{0.3, 0.7},
	}, s)
}

func TestLoneGoroutineIsTimedToItsLastCycle(t *testing.T) {
	results := []worker.Result{{Cycles: 2, Timely: 1, Elapsed: 4 * time.Second}}
	assert.Equal(t, 2.0, newSample(size{job: ownNames(worker.Multi, 1)}, 3*time.Second, results, usage{}).time)
}

func TestWakeUpIsTheMedianOverBothProcesses(t *testing.T) {
	results := []worker.Result{
		{Cycles: 2, Elapsed: time.Minute, WakeUps: []time.Duration{time.Second, 9 * time.Second}},
		{Cycles: 2, Elapsed: time.Minute, WakeUps: []time.Duration{2 * time.Second}},
	}
	assert.Equal(t, 2.0, newSample(size{job: worker.Job{Mode: worker.TakeTurns}}, time.Minute, results, usage{}).time)
}

func TestInfoFields(t *testing.T) {
	const info = "# CPU\r\nused_cpu_sys_children:9\r\nused_cpu_sys:1.5\r\ncmdstat_pexpire:calls=12,usec=3\r\n"
	assert.Equal(t, 1.5, infoField(info, "used_cpu_sys:"))
	assert.Equal(t, 12.0, infoField(info, "cmdstat_pexpire:calls="))
	assert.Zero(t, infoField(info, "cmdstat_wait:calls="))
}

func TestFormats(t *testing.T) {
	assert.Equal(t, "1,234,568", count(1234567.8))
	assert.Equal(t, "-100", count(-100))
	assert.Equal(t, "12.3 µs", seconds(12.34e-6))
	assert.Equal(t, "944 ms", seconds(0.9441))
	assert.Equal(t, "100 ±15%", withSpread(series{110, 80, 100}, count))
	assert.Equal(t, "2.00x (1.50–3.00)", withRange(series{3, 1.5, 2}))
	assert.Equal(t, notMeasured, withSpread(nil, count))
}
