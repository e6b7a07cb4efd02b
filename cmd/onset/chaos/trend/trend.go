// Package trend decides whether the measurements of a soak stay flat.
package trend

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Limit says how much a measure may rise. It fails if it rises both by more than Factor and by more than Slack.
type Limit struct {
	Name, Unit    string
	Factor, Slack float64
}

// Series is a measure's samples, taken at even intervals.
type Series struct {
	Limit
	Samples []float64
}

// levels returns the medians of the second and of the last quarter. The first quarter is left for warming up. Something
// that grows steadily from nothing more than doubles between the two.
func (s Series) levels() (early, late float64) {
	quarter := len(s.Samples) / 4
	return median(s.Samples[quarter : 2*quarter]), median(s.Samples[len(s.Samples)-quarter:])
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// Check prints the levels of each series, and fails if any has risen too much. Each needs at least four samples.
func Check(to io.Writer, all []Series) (err error) {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nMEASURE\tSECOND QUARTER\tLAST QUARTER\tALLOWED\tUNIT")
	for _, s := range all {
		early, late := s.levels()
		allowed := max(early*s.Factor, early+s.Slack)
		fmt.Fprintf(w, "%s\t%.1f\t%.1f\t%.1f\t%s\n", s.Name, early, late, allowed, s.Unit)
		if late > allowed {
			err = errors.Join(err, fmt.Errorf("%s rose from %.1f to %.1f %s", s.Name, early, late, s.Unit))
		}
	}
	return err
}
