package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/outfile"
	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/cmd/onset/scenario"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type testCommand struct {
	configFlags
	Tests   []string       `arg:"" optional:"" help:"YAML files of scenarios, or folders of them. Default: the files of the configuration."`
	Only    *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Only the tests whose names match."`
	JUnit   string         `name:"junit" placeholder:"FILE" help:"Also write a report in JUnit's XML."`
	Timeout time.Duration  `default:"1m" help:"Fail a test that takes longer."`
}

func (testCommand) Help() string {
	return "Each test runs on a real engine with a clock that it moves. That engine sends nothing, and no server of yours is used.\n\n" +
		examples("onset test -f config/ tests/", "onset test -f onset.yaml tests/ --run chased --junit report.xml")
}

func (c *testCommand) Run(ctx context.Context, o *options) error {
	suite, err := c.suite()
	if err != nil {
		return err
	}
	began := time.Now()
	results, err := c.runAll(ctx, o, suite)
	if err == nil && c.JUnit != "" {
		err = outfile.Write(c.JUnit, func(w io.Writer) error { return scenario.WriteJUnit(w, results) })
	}
	if err != nil {
		return err
	}
	failed := len(slices.DeleteFunc(slices.Clone(results), func(r scenario.Result) bool { return r.Passed }))
	if !o.JSON {
		terminal.Say("%d passed, %d failed, in %.1f s.", len(results)-failed, failed, time.Since(began).Seconds())
	}
	if failed > 0 {
		return exit.WithCode(exit.Unverified, fmt.Errorf("%s failed", terminal.Counted(failed, "test", "tests")))
	}
	return nil
}

func (c *testCommand) suite() (*scenario.Suite, error) {
	files, err := c.read()
	if err != nil {
		return nil, err
	}
	valid, err := files.Validate()
	if err != nil {
		return nil, err
	}
	if printWarnings(valid.Warnings); len(c.Tests) == 0 {
		c.Tests = c.File
	}
	suite, err := scenario.Read(files, valid, c.Tests)
	if err != nil || c.Only == nil {
		return suite, err
	}
	if suite.Scenarios = slices.DeleteFunc(suite.Scenarios, func(s *scenario.Scenario) bool { return !c.Only.MatchString(s.Name) }); len(suite.Scenarios) == 0 {
		return nil, exit.WithCode(exit.NotFound, fmt.Errorf("no test's name matches %q", c.Only))
	}
	return suite, nil
}

func (c *testCommand) runAll(ctx context.Context, o *options, suite *scenario.Suite) (results []scenario.Result, err error) {
	tuneCollector()
	box, err := sandbox.Start(ctx, currentVersion())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	for _, s := range suite.Scenarios {
		result, err := suite.Run(ctx, box, s, c.Timeout)
		if results = append(results, result); err == nil && o.JSON {
			err = terminal.PrintJSON(result)
		} else if err == nil {
			_, err = fmt.Print(result.Text())
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func printScenario(ctx context.Context, o *options, api *client.Client, ref data.Reference, limit int) error {
	tests, err := scenario.FromTimeline(ctx, api, ref, limit)
	if err != nil {
		return err
	}
	terminal.Note("The scenario holds the data of real records. Remove what is personal before you commit it.")
	return writeDocument(o, "", tests)
}
