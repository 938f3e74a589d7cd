package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	labelWidth  = 300
	barsWidth   = 210
	figureWidth = 190
	panelWidth  = barsWidth + figureWidth
	chartTop    = 70
	lineHeight  = 24
	barHeight   = 14
	// longestBar keeps one large ratio from flattening the rest. A longer bar is cut off.
	longestBar = 6.0
)

type drawing struct{ strings.Builder }

func (d *drawing) text(x, y float64, attributes, text string) {
	fmt.Fprintf(d, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, html.EscapeString(text))
}

func (d *drawing) line(x1, y1, x2, y2 float64, colour string) {
	fmt.Fprintf(d, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>\n", x1, y1, x2, y2, colour)
}

// chart draws Relock's rate over the best peer's as SVG, with a panel for each network.
func chart(outcomes []*outcome) string {
	var titles []string
	var panels [][]*outcome
	for _, n := range networks {
		compared := slices.DeleteFunc(measured(outcomes, throughput, n), func(o *outcome) bool {
			return len(o.ratio(rateMetric, peers...)) == 0
		})
		if len(compared) > 0 {
			panels = append(panels, compared)
		}
		for _, o := range compared {
			if !slices.Contains(titles, o.title) {
				titles = append(titles, o.title)
			}
		}
	}

	var d drawing
	width, height := labelWidth+max(len(panels), 1)*panelWidth, chartTop+(len(titles)+1)*lineHeight+8
	fmt.Fprintf(&d, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %[1]d %[2]d\" "+
		"font-family=\"sans-serif\" font-size=\"12\" fill=\"#24292f\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n", width, height)
	d.text(12, 24, `font-size="15" font-weight="bold"`, "Relock's cycles a second over the best peer's (median and range of the rounds)")
	for i, title := range titles {
		d.text(labelWidth-10, lineMiddle(i)+4, `text-anchor="end"`, title)
	}
	for i, panel := range panels {
		d.panel(float64(labelWidth+i*panelWidth), titles, panel)
	}
	return d.String() + "</svg>\n"
}

func lineMiddle(line int) float64 { return chartTop + (float64(line)+0.5)*lineHeight }

func (d *drawing) panel(left float64, titles []string, outcomes []*outcome) {
	x := func(ratio float64) float64 { return left + barsWidth*math.Min(ratio, longestBar)/longestBar }
	bottom := float64(chartTop + len(titles)*lineHeight)
	d.text(left, chartTop-12, `font-weight="bold"`, outcomes[0].network.title())
	for tick := 0.0; tick <= longestBar; tick++ {
		d.line(x(tick), chartTop, x(tick), bottom, "#d8dee4")
		d.text(x(tick), bottom+16, `text-anchor="middle"`, fmt.Sprint(tick, "x"))
	}
	for _, o := range outcomes {
		y := lineMiddle(slices.Index(titles, o.title))
		ratios := o.ratio(rateMetric, peers...)
		low, high := ratios.bounds()
		peer, _ := o.best(rateMetric, peers)
		fmt.Fprintf(d, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" fill=\"#54aeff\"/>\n",
			left, y-barHeight/2, x(ratios.median())-left, barHeight)
		d.line(x(low), y, x(high), y, "#24292f")
		d.text(left+barsWidth+8, y+4, "", fmt.Sprintf("%s %s, %s/s", times(ratios.median()), peer, count(o.relock(rateMetric.of).median())))
	}
	d.line(x(1), chartTop, x(1), bottom, "#24292f")
}
