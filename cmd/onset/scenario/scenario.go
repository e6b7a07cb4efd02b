// Package scenario reads the tests of `onset test`, runs them in a sandbox, and reports their results. It also turns a record's
// timeline into such a test.
package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/refusal"
)

// The clock of a scenario without a time of its own starts on a fixed Monday, so that a result never depends on the day.
var (
	defaultStart = time.Date(2030, time.January, 7, 9, 0, 0, 0, time.UTC)
	earliest     = time.Date(1971, time.January, 1, 0, 0, 0, 0, time.UTC)
	latest       = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Scenario is one test.
type Scenario struct {
	Name      string            `json:"name"`
	At        time.Time         `json:"at,omitzero"`
	Workspace data.JSON         `json:"workspace,omitzero"` // a merge patch of the workspace's settings
	Secrets   map[string]string `json:"secrets,omitempty"`
	// Steps have one member each, which is named after the step's kind.
	Steps []map[string]data.JSON `json:"steps"`

	source  configfile.Test
	actions []action
}

// action is a step of one kind.
type action interface {
	// check refuses what is wrong with the step, before anything runs. Above all, it refuses a name that the configuration lacks,
	// because an expectation of no runs would be met by any misspelt name.
	check(subject) error
	perform(context.Context, *session) error
}

var actionKinds = map[string]func(data.JSON) (action, error){
	"advance": decode[advance],
	"api":     decode[apiRequest],
	"approve": decode[approval],
	"call":    decode[call],
	"delete":  decode[deletion],
	"event":   decode[appEvent],
	"expect":  decode[expectation],
	"reject":  decode[rejection],
	"run":     decode[manualRun],
	"stub":    decode[stub],
	"write":   decode[write],
}

func decode[A action](value data.JSON) (action, error) {
	var a A
	err := data.Decode(value, &a)
	return a, err
}

// Suite is the scenarios for one configuration.
type Suite struct {
	Scenarios []*Scenario
	subject
}

// Read reads and checks the scenarios in files and folders. The error names the file and the line of each mistake.
func Read(files *configfile.Definitions, valid configfile.Valid, paths []string) (*Suite, error) {
	tests, err := files.ReadTests(paths)
	if err != nil {
		return nil, err
	} else if len(tests) == 0 {
		return nil, exit.Refusedf("the files hold no tests; list them under tests:")
	}
	suite := &Suite{subject: subject{files, valid}}
	var mistakes []error
	for _, test := range tests {
		s := &Scenario{source: test}
		for _, mistake := range s.parse(suite.subject) {
			if refused, ok := errors.AsType[*refusal.Error](mistake); ok {
				at := test.Locate(refused.Field)
				mistake = exit.InFile(at.File, refusal.OnLine(at.Line, refused))
			}
			mistakes = append(mistakes, mistake)
		}
		suite.Scenarios = append(suite.Scenarios, s)
	}
	return suite, errors.Join(mistakes...)
}

func (s *Scenario) parse(of subject) (mistakes []error) {
	if err := data.Decode(s.source.JSON, s); err != nil {
		return []error{err}
	}
	if s.At = cmp.Or(s.At, defaultStart); s.Name == "" {
		mistakes = append(mistakes, refusal.Field("name", "is required"))
	}
	mistakes = append(mistakes, refusal.Within("at", checkTime(s.At)), refusal.InOrder("secrets", s.Secrets, func(name, _ string) error {
		return checkName("secret", name, of.Needs.Secrets)
	}))
	for i, step := range s.Steps {
		a, err := parseStep(step, of)
		s.actions, mistakes = append(s.actions, a), append(mistakes, refusal.Within(stepField(i), err))
	}
	if errors.Join(mistakes...) == nil && !slices.ContainsFunc(s.Steps, func(step map[string]data.JSON) bool { return step["expect"] != nil || hasStatus(step) }) {
		mistakes = append(mistakes, refusal.Field("steps", "has no expect, so the test would pass whatever happens"))
	}
	return mistakes
}

// hasStatus reports whether a step is a request that names the status of its reply, or expects to be set aside.
func hasStatus(step map[string]data.JSON) bool {
	return data.Parse(step["call"]).Get("status").Exists() || data.Parse(step["call"]).Get("set_aside").Bool() || data.Parse(step["api"]).Get("status").Exists()
}

func stepField(i int) string { return fmt.Sprintf("steps[%d]", i) }

func parseStep(step map[string]data.JSON, of subject) (action, error) {
	names, known := slices.Sorted(maps.Keys(step)), slices.Sorted(maps.Keys(actionKinds))
	if len(names) != 1 {
		return nil, refusal.ErrInvalid.Because(`a step has exactly one key, and this has %q; begin each step with "- ", and indent its settings further than its key`, names)
	}
	parse := actionKinds[names[0]]
	if parse == nil {
		return nil, refusal.ErrInvalid.Because("%.60q is not a kind of step%s", names[0], cmp.Or(lint.Suggestion(names[0], known), fmt.Sprint("; the kinds are ", known)))
	}
	a, err := parse(step[names[0]])
	if err == nil {
		err = a.check(of)
	}
	return a, refusal.Within(names[0], err)
}

func checkTime(t time.Time) error {
	if t.Before(earliest) || t.After(latest) {
		return refusal.ErrInvalid.Because("a test's clock must stay between the years %d and %d", earliest.Year(), latest.Year())
	}
	return nil
}
