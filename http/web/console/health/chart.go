package health

import (
	"slices"
	"strconv"
	"time"

	"github.com/onset-engine/onset/projections/stats"
)

// chart is a column chart with one column for each bucket. It is drawn in SVG, because the content security policy
// forbids the inline styles that would size HTML elements.
type chart struct {
	Title string
	stats.Series
	layers   []layer // from bottom to top
	overlaid bool    // each layer starts at zero, and not on top of the layer below
	format   func(int64) string
}

type layer struct {
	label, class string
	of           func(stats.Bucket) int64
}

// bar is one layer of a column. The coordinates run from 0 at the top to 100 at the bottom.
type bar struct{ class, y, height string }

// tops returns zero, and then the value at which each layer of a column ends.
func (c chart) tops(b stats.Bucket) []int64 {
	tops := []int64{0}
	for i, l := range c.layers {
		if c.overlaid {
			tops = append(tops, max(tops[i], l.of(b)))
		} else {
			tops = append(tops, tops[i]+l.of(b))
		}
	}
	return tops
}

// scale returns the value at the top of the chart, or zero if the chart is empty. For counts it is a round number.
// It is always even, so that the middle label is a whole number.
func (c chart) scale() (highest int64) {
	for _, b := range c.Buckets {
		highest = max(highest, slices.Max(c.tops(b)))
	}
	for magnitude := int64(1); highest > 0 && !c.overlaid; magnitude *= 10 {
		for _, round := range []int64{2, 4, 6, 8, 10, 12} {
			if round*magnitude >= highest {
				return round * magnitude
			}
		}
	}
	return highest + highest%2
}

// bars returns the bars of one column. A column that is not empty is always high enough to be seen.
func (c chart) bars(b stats.Bucket, scale int64) (bars []bar) {
	tops := c.tops(b)
	total := float64(slices.Max(tops))
	unit := max(100/float64(scale), 1.5/total)
	text := func(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }
	for i, l := range c.layers {
		if tops[i+1] > tops[i] {
			bars = append(bars, bar{l.class, text(100 - unit*float64(tops[i+1])), text(unit * float64(tops[i+1]-tops[i]))})
		}
	}
	return bars
}

// ticks returns the start time of each quarter of the chart.
func (c chart) ticks() (ticks []time.Time) {
	for quarter := range 4 {
		ticks = append(ticks, c.Buckets[quarter*len(c.Buckets)/4].From)
	}
	return ticks
}

func (c chart) spansDays() bool { return time.Duration(c.Step) > time.Hour }
