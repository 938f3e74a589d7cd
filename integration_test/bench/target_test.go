package main

import (
	"encoding/xml"
	"errors"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

func compared(targets ...target) *outcome {
	return &outcome{
		row: row{group: throughput, network: loopback, title: "a < b", sizes: []size{{job: worker.Job{Size: 10}}}, targets: targets},
		samples: map[entrant][]sample{
			{0, worker.Relock}: {{
				rate: 200, redisCPU: 1, worstWait: 1, roundTrips: 2.01, shares: series{0.85, 0.15}, subscribers: 2,
				longestScript: 0.006, renewals: 1990, kept: worker.Kept{Lost: 1, Goroutines: 4, HeapBytes: 10_240, RoundTrips: 10},
			}},
			{0, worker.Redsync}:   {{rate: 50, redisCPU: 1.5, worstWait: 10}},
			{0, worker.Redislock}: {{rate: 80, redisCPU: 4, worstWait: 20}},
			{0, worker.Redisson}:  {{rate: 100, redisCPU: 9, worstWait: 2}},
			{0, worker.Floor}:     {{rate: 250}},
		},
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		target target
		want   string
	}{
		{faster(2), "2.00x, met"},
		{faster(2.01), "2.00x, **missed**"},
		{halfRedisCPU(), "0.67x, **missed**"}, // the leanest peer is not the fastest
		{shorterWait(0.1), "0.10x, met"},      // Redisson is no Go peer
		{nearFloor(0.9), "80.0%, **missed**"},
		{fairShares(0.2), "15.0%, **missed**"},
		{roundTrips(2), "2.01, met"},
		{roundTrips(3), "2.01, **missed**"},
		{subscribers(1), "2, **missed**"},
		{shortScripts(), "6 ms, **missed**"},
		{noneLost(), "1, **missed**"},
		{noGoroutineEach(), "4, met"},
		{heapEach(1024), "1,024, met"},
		{renewalsPerTrip(200), "199, **missed**"},
	} {
		assert.Equal(t, c.want, c.target.judge(compared()).result(), c.target.wording)
	}
}

func TestTargetWithoutItsFiguresIsNeitherMetNorMissed(t *testing.T) {
	for _, absent := range [][]worker.Library{relockAlone, peers} {
		o := compared()
		for _, library := range absent {
			delete(o.samples, entrant{0, library})
		}
		assert.Equal(t, unjudged, faster(2).judge(o).status)
		assert.Equal(t, unjudged, halfRedisCPU().judge(o).status)
	}
}

func TestGrowthIsOfTheLargestSizeAndScriptsAreOfAny(t *testing.T) {
	o := &outcome{row: row{sizes: make([]size, 3)}, samples: map[entrant][]sample{
		{0, worker.Relock}: {{cost: 2}},
		{1, worker.Relock}: {{cost: 1, longestScript: 0.009}},
		{2, worker.Relock}: {{cost: 5, longestScript: 0.001}},
	}}
	assert.Equal(t, "2.50x, **missed**", flat(2).judge(o).result())
	assert.Equal(t, "9 ms, **missed**", shortScripts().judge(o).result())
}

func TestReportAndChartShowTheSameRatioAndNoFiguresOfAFailedRow(t *testing.T) {
	failed := compared(faster(1))
	failed.title, failed.err = "broken", errors.New("exclusion broken")
	outcomes := []*outcome{compared(faster(2), faster(3)), failed}

	text, svg := report("", outcomes), chart(outcomes)
	assert.Contains(t, text, "| a < b | 200 | 50 | 80 | – | 100 | 250 | 2.00x | ratio ≥ 2.00x: 2.00x, met<br>ratio ≥ 3.00x: 2.00x, **missed** |")
	assert.Contains(t, text, "Targets: 1 met, 2 missed, 0 not run.")
	assert.Contains(t, text, "failed:** exclusion broken")
	assert.NotContains(t, text, "| broken")
	assert.Contains(t, svg, "2.00x Redisson, 200/s")
	assert.NotContains(t, svg, "broken")
	require.NoError(t, xml.Unmarshal([]byte(svg), new(struct{})))
}

func TestChoosingRowsAndLibraries(t *testing.T) {
	libraries, err := pickLibraries(everyone, "relock,REDSYNC")
	require.NoError(t, err)
	s := settings{rows: regexp.MustCompile(`^rate/(single|fair)/1ms$`), libraries: libraries}
	rows := chooseRows(allRows(s), s)
	require.Len(t, rows, 2)
	assert.Equal(t, []entrant{{0, worker.Relock}, {0, worker.Redsync}}, rows[0].entrants())
	assert.Equal(t, []entrant{{0, worker.Relock}}, rows[1].entrants())

	_, err = pickLibraries(everyone, "nobody")
	assert.Error(t, err)
}
