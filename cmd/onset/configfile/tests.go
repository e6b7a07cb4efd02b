package configfile

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
)

const testsSection = "tests"

// Test is one element of a file's list of tests.
type Test struct {
	JSON   data.JSON
	places places
}

// Locate returns the place of one of the test's fields, or of the test itself for "".
func (t Test) Locate(field string) Place {
	found, _ := t.places.locate("test." + field)
	return found
}

// ReadTests reads the tests in files and folders, with the configuration's variables. It passes over the other sections, so one
// file or folder can hold both the configuration and its tests.
func (d *Definitions) ReadTests(paths []string) (tests []Test, _ error) {
	sections, err := readSections(paths)
	mistakes, replacing := []error{err}, substitution{variables: d.variables}
	for _, s := range sections {
		if mistakes = append(mistakes, s.checkName()); s.IsSpare() || s.Name() == testsSection {
			mistakes = append(mistakes, replacing.in(s))
		}
	}
	for _, s := range sections {
		if s.Name() == testsSection {
			more, err := testsIn(s)
			tests, mistakes = append(tests, more...), append(mistakes, err)
		}
	}
	return tests, errors.Join(mistakes...)
}

func testsIn(s section) (tests []Test, _ error) {
	list := yamljson.Resolved(s.Value)
	if list.Kind != yaml.SequenceNode && !yamljson.IsNull(list) {
		return nil, exit.InFile(s.file, refusal.Within(testsSection, yamljson.MistakeAt(list, `expected a list; begin each test with "- name:"`)))
	}
	var mistakes []error
	for _, node := range list.Content {
		t := Test{places: places{}}
		mark := func(path string, line int) { t.places[path] = Place{s.file, line} }
		mark("test", node.Line)
		value, found := yamljson.Convert(node, "test", mark)
		for _, mistake := range found {
			mistakes = append(mistakes, exit.InFile(s.file, mistake))
		}
		t.JSON = value
		tests = append(tests, t)
	}
	return tests, errors.Join(mistakes...)
}
