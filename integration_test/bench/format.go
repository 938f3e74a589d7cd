package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const notMeasured = "–"

// significant keeps three digits, and whole numbers whole.
func significant(x float64) string {
	if x >= 100 {
		return count(x)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func count(x float64) string {
	digits := strconv.FormatFloat(math.Abs(x), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if x <= -1 {
		return "-" + digits
	}
	return digits
}

func seconds(s float64) string {
	switch {
	case s >= 1:
		return significant(s) + " s"
	case s >= 1e-3:
		return significant(s*1e3) + " ms"
	}
	return significant(s*1e6) + " µs"
}

// scriptSeconds allows for SLOWLOG, which keeps nothing below its threshold.
func scriptSeconds(s float64) string {
	if s == 0 {
		return "under " + seconds(slowScript.Seconds())
	}
	return seconds(s)
}

func decimal(x float64) string {
	if x < 0.1 {
		return fmt.Sprintf("%.3f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

func times(x float64) string { return decimal(x) + "x" }

func percent(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }

func medianOf(s series, format func(float64) string) string {
	if math.IsNaN(s.median()) {
		return notMeasured
	}
	return format(s.median())
}

func withSpread(s series, format func(float64) string) string {
	if len(s) < 2 || math.IsNaN(s.spread()) {
		return medianOf(s, format)
	}
	return fmt.Sprintf("%s ±%.0f%%", format(s.median()), 100*s.spread())
}

func withRange(ratios series) string {
	if len(ratios) < 2 {
		return medianOf(ratios, times)
	}
	low, high := ratios.bounds()
	return fmt.Sprintf("%s (%s–%s)", times(ratios.median()), decimal(low), decimal(high))
}

// markdownTable is empty if there are no lines.
func markdownTable(heading string, columns []string, lines [][]string) string {
	if len(lines) == 0 {
		return ""
	}
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	var table strings.Builder
	table.WriteString("\n### " + heading + "\n\n" + line(columns) + strings.Repeat("|---", len(columns)) + "|\n")
	for _, cells := range lines {
		table.WriteString(line(cells))
	}
	return table.String()
}
