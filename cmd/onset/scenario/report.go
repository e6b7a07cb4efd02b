package scenario

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/terminal"
)

// Text returns the lines that a terminal shows for a result.
func (r Result) Text() string {
	if r.Passed {
		return terminal.Printable("ok    "+r.Name) + "\n"
	}
	text := terminal.Printable("FAIL  "+r.Name) + "\n"
	for line := range strings.Lines(r.Failure.text()) {
		text += "      " + line
	}
	return text
}

func (f *Failure) text() (text string) {
	for line := range strings.SplitSeq(fmt.Sprint(f.Place, ": ", f.Message), "\n") {
		text += terminal.Printable(line) + "\n"
	}
	return text + "The clock was at " + f.Clock.Format(time.RFC3339) + ".\n" + f.Details
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    junitSeconds  `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitSeconds has the three decimals that the format's schema allows.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

func (c *junitCounts) add(r Result) {
	if c.Tests, c.Time = c.Tests+1, c.Time+junitSeconds(r.Seconds); !r.Passed {
		c.Failures++
	}
}

// WriteJUnit writes results as JUnit XML, with a suite for each file.
func WriteJUnit(w io.Writer, results []Result) error {
	report := junitReport{junitCounts: junitCounts{Name: "onset test"}}
	for _, r := range results {
		i := slices.IndexFunc(report.Suites, func(s *junitSuite) bool { return s.Name == r.File })
		if i < 0 {
			i, report.Suites = len(report.Suites), append(report.Suites, &junitSuite{junitCounts: junitCounts{Name: r.File}})
		}
		one := junitCase{Name: r.Name, Class: r.File, File: r.File, Line: r.Line, Time: junitSeconds(r.Seconds)}
		if !r.Passed {
			one.Failure = &junitFailure{r.Failure.Message, r.Failure.text()}
		}
		report.add(r)
		report.Suites[i].add(r)
		report.Suites[i].Cases = append(report.Suites[i].Cases, one)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
