// Package configfile reads record types, workflows and triggers from YAML files, and fills in their variables.
// It reports each mistake with its file and line, including those that the server finds.
package configfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/http/client"
)

// Definitions is a configuration that was read from files. It knows the file and the line of each field.
type Definitions struct {
	client.Configuration
	places
	variables variables
	warnings  []Warning
}

// New returns an empty set of definitions.
func New() *Definitions {
	empty := client.Configuration{Connections: map[string]data.JSON{}, RecordTypes: map[string]data.JSON{}, Workflows: map[string]data.JSON{}, Triggers: map[string]data.JSON{}}
	return &Definitions{Configuration: empty, places: places{}}
}

func (d *Definitions) sections() map[string]map[string]data.JSON {
	return map[string]map[string]data.JSON{"connections": d.Connections, "record_types": d.RecordTypes, "workflows": d.Workflows, "triggers": d.Triggers}
}

// Read merges the definitions in files and folders. The error lists the mistakes of all files.
func Read(paths []string, given Values) (*Definitions, error) {
	d := New()
	sections, err := readSections(paths)
	return d, d.add(sections, err, given)
}

// Add adds the definitions in a YAML text. The file's name is used only in errors.
func (d *Definitions) Add(file string, text []byte) error {
	sections, err := sectionsOf(file, text)
	return d.add(sections, err, Values{})
}

// add adds the sections that could be parsed, and returns their mistakes together with those of the parsing.
func (d *Definitions) add(sections []section, unparsed error, given Values) (err error) {
	if d.variables, err = resolveVariables(sections, given); err != nil {
		return cmp.Or(unparsed, err) // A file that could not be parsed may declare what is missing.
	}
	mistakes, replacing := []error{unparsed}, substitution{variables: d.variables}
	for _, s := range sections {
		if mistakes = append(mistakes, s.checkName()); s.IsSpare() || d.sections()[s.Name()] != nil {
			mistakes = append(mistakes, replacing.in(s))
		}
	}
	for _, s := range sections {
		if d.sections()[s.Name()] != nil {
			mistakes = append(mistakes, d.addSection(s))
		}
	}
	d.warnings = replacing.warnings
	return errors.Join(mistakes...)
}

func (d *Definitions) addSection(s section) error {
	named, err := yamljson.Members(s.Value)
	mistakes := []error{exit.InFile(s.file, refusal.Within(s.Name(), err))}
	for _, m := range named {
		mistakes = append(mistakes, d.define(s.file, s.Name(), m))
	}
	return errors.Join(mistakes...)
}

func (d *Definitions) define(file, section string, m yamljson.Member) error {
	name, path := m.Name(), section+"."+m.Name()
	if d.sections()[section][name] != nil {
		return exit.InFile(file, yamljson.MistakeAt(m.Key, "%s is defined at %s too; keep one", path, d.places[path]))
	}
	mark := func(path string, line int) { d.places[path] = Place{file, line} }
	mark(path, m.Key.Line)
	definition, found := yamljson.Convert(m.Value, path, mark)
	d.sections()[section][name] = definition
	var mistakes []error
	for _, mistake := range found {
		mistakes = append(mistakes, exit.InFile(file, refusal.Within(path, mistake)))
	}
	return errors.Join(mistakes...)
}

// IsEmpty reports whether the files define nothing.
func (d *Definitions) IsEmpty() bool { return len(d.places) == 0 }

var asDottedPath = strings.NewReplacer("[", ".", "]", "")

// pathAndParents yields a field's dotted path, and then the path of each value that contains the field.
func pathAndParents(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := asDottedPath.Replace(field); path != "" && yield(path); {
			path = path[:max(strings.LastIndex(path, "."), 0)]
		}
	}
}

// explain adds files and lines to the server's refusal. The server stops at the first definition that it cannot
// read, so explain checks every definition itself, and reports all such mistakes at once.
func (d *Definitions) explain(err error) error {
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok {
		return err
	} else if _, placed := d.locate(problem.Field); !placed {
		return err
	}
	faults := d.mistakes()
	for _, fault := range problem.Faults() {
		if !slices.ContainsFunc(faults, func(own client.Fault) bool { return isWithin(own.Field, fault.Field) }) {
			faults = append(faults, fault)
		}
	}
	return exit.Refusedf("%snothing was applied", d.report(faults))
}

func (d *Definitions) mistakes() (found []client.Fault) {
	for section, named := range d.sections() {
		for name, definition := range named {
			found = append(found, mistakesIn(section, name, definition)...)
		}
	}
	return found
}

// report prints one line for each fault, ordered by file and line.
func (d *Definitions) report(faults []client.Fault) string {
	slices.SortFunc(faults, func(a, b client.Fault) int {
		first, _ := d.locate(a.Field)
		second, _ := d.locate(b.Field)
		return cmp.Or(cmp.Compare(first.File, second.File), cmp.Compare(first.Line, second.Line), cmp.Compare(a.Field, b.Field))
	})
	var lines strings.Builder
	for _, fault := range faults {
		at, _ := d.locate(fault.Field)
		fmt.Fprintln(&lines, terminal.Join(": ", at.String(), fault.Field, fault.Detail))
	}
	return lines.String()
}

// Apply sends the definitions to the server. A refusal names the file and the line of each mistake.
func (d *Definitions) Apply(ctx context.Context, api *client.Client, o client.ApplyOptions) (client.Applied, error) {
	applied, err := api.Apply(ctx, d.Configuration, o)
	return applied, d.explain(err)
}
