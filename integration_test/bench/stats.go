package main

import (
	"math"
	"slices"
)

// series is one figure from each round, in order. An empty one reads as NaN: not measured.
type series []float64

func (s series) median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s series) bounds() (low, high float64) {
	if len(s) == 0 {
		return math.NaN(), math.NaN()
	}
	return slices.Min(s), slices.Max(s)
}

// spread is half the range, as a share of the median.
func (s series) spread() float64 {
	low, high := s.bounds()
	if low == high {
		return 0
	}
	return (high - low) / 2 / s.median()
}

// over divides round by round, so that a slow spell of the machine falls on both sides.
func (s series) over(base series) series {
	ratios := make(series, min(len(s), len(base)))
	for i := range ratios {
		ratios[i] = s[i] / base[i]
	}
	return ratios
}
