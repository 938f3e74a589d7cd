package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

const lineBreak = "<br>"

func report(setting string, outcomes []*outcome) string {
	var text strings.Builder
	text.WriteString(setting)
	for _, n := range networks {
		rates := measured(outcomes, throughput, n)
		text.WriteString(rateTable(n, rates) + detailTable(n, rates) + shareTable(n, rates))
	}
	for _, n := range networks {
		text.WriteString(timingTable(n, measured(outcomes, timing, n)))
	}
	text.WriteString(scalingTable(measured(outcomes, scaling, loopback)))
	for _, o := range measured(outcomes, keeping, loopback) {
		text.WriteString(heldTable(o))
	}
	return text.String() + tally(outcomes)
}

func measured(outcomes []*outcome, g group, n network) []*outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool {
		return o.err != nil || o.group != g || o.network != n
	})
}

func libraryColumns() (columns []string) {
	for _, library := range everyone {
		columns = append(columns, string(library))
	}
	return columns
}

func (o *outcome) cell(e entrant, m metric) string { return withSpread(o.series(e, m.of), m.format) }

func (o *outcome) libraryCells(size int, m metric) (cells []string) {
	for _, library := range everyone {
		cells = append(cells, o.cell(entrant{size, library}, m))
	}
	return cells
}

func rateTable(n network, outcomes []*outcome) string {
	var lines [][]string
	for _, o := range outcomes {
		lines = append(lines, slices.Concat([]string{o.title}, o.libraryCells(0, rateMetric), []string{
			o.cell(entrant{0, worker.Floor}, rateMetric),
			withRange(o.ratio(rateMetric, peers...)),
			joinVerdicts(o.verdicts()[:len(o.targets)], lineBreak),
		}))
	}
	columns := slices.Concat([]string{"Work"}, libraryColumns(), []string{"Floor", "To the best peer", "Target"})
	return markdownTable(n.title()+": cycles a second", columns, lines)
}

func detailTable(n network, outcomes []*outcome) string {
	script := shortScripts()
	var lines [][]string
	for _, o := range outcomes {
		cells := []string{o.title}
		for _, m := range []metric{redisCPUMetric, roundTripMetric, worstWaitMetric} {
			cell := medianOf(o.relock(m.of), m.format)
			if peer, best := o.best(m, peers); best != nil {
				cell += fmt.Sprintf(" (%s %s)", peer, medianOf(best, m.format))
			}
			cells = append(cells, cell)
		}
		lines = append(lines, append(cells, script.judge(o).result()))
	}
	columns := []string{"Work", "Redis CPU per cycle", "Round trips per cycle", "Worst wait", "Relock's " + script.wording}
	return markdownTable(n.title()+": Relock's costs, and the best peer's on each", columns, lines)
}

// shareTable ranks the processes within each round, so that taking turns to starve does not look fair.
func shareTable(n network, outcomes []*outcome) string {
	var lines [][]string
	for _, o := range outcomes {
		processes := o.sizes[0].job.Processes
		if processes < 2 {
			continue
		}
		cells := []string{o.title}
		for _, library := range everyone {
			shares := make([]string, processes)
			for rank := range shares {
				ofRank := func(s sample) float64 { return slices.Sorted(slices.Values(s.shares))[rank] }
				shares[rank] = medianOf(o.series(entrant{0, library}, ofRank), percent)
			}
			cells = append(cells, strings.Join(shares, " "))
		}
		lines = append(lines, cells)
	}
	return markdownTable(n.title()+": each process's share of the grants, smallest first", append([]string{"Work"}, libraryColumns()...), lines)
}

func timingTable(n network, outcomes []*outcome) string {
	var lines [][]string
	for _, o := range outcomes {
		for i, s := range o.sizes {
			verdicts := ""
			if i == len(o.sizes)-1 {
				verdicts = joinVerdicts(o.verdicts(), lineBreak)
			}
			lines = append(lines, slices.Concat([]string{o.title, s.label}, o.libraryCells(i, timeMetric), []string{verdicts}))
		}
	}
	columns := slices.Concat([]string{"Call", "Size"}, libraryColumns(), []string{"Target"})
	return markdownTable(n.title()+": time for each of the other calls", columns, lines)
}

func scalingTable(outcomes []*outcome) string {
	var lines [][]string
	for _, o := range outcomes {
		cells := []string{o.title}
		for i := range o.sizes {
			e := entrant{i, worker.Relock}
			cells = append(cells, fmt.Sprintf("%s (%s)", o.cell(e, costMetric), medianOf(o.series(e, redisCPUMetric.of), seconds)))
		}
		lines = append(lines, append(cells, joinVerdicts(o.verdicts(), lineBreak)))
	}
	columns := []string{"Work"}
	for _, crowd := range crowds {
		columns = append(columns, count(float64(crowd)))
	}
	return markdownTable("Time for each grant (and its Redis CPU) as the crowd grows", append(columns, "Target"), lines)
}

func heldTable(o *outcome) string {
	var lines [][]string
	for _, v := range o.verdicts() {
		lines = append(lines, []string{v.wording, v.result()})
	}
	round := o.samples[entrant{0, worker.Relock}][0]
	return markdownTable(o.title, []string{"Target", "Relock"}, lines) +
		fmt.Sprintf("\nThat was %s renewals in %s round trips.\n", count(round.renewals), count(float64(round.kept.RoundTrips)))
}

func tally(outcomes []*outcome) string {
	counts := map[status]int{}
	var failures strings.Builder
	for _, o := range outcomes {
		if o.err != nil {
			fmt.Fprintf(&failures, "\n**%s failed:** %v\n", o.id(), o.err)
			continue
		}
		for _, v := range o.verdicts() {
			counts[v.status]++
		}
	}
	return fmt.Sprintf("\nTargets: %d met, %d missed, %d not run.\n%s", counts[met], counts[missed], counts[unjudged], &failures)
}
