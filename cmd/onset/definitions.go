package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/client"
)

// definitions is a configuration that was read from files, and knows where each part stands.
type definitions struct {
	client.Configuration
	places map[string]place // by dotted path
}

type place struct {
	file string
	line int
}

func (p place) String() string { return p.file + onlyIf(p.line > 0, fmt.Sprint(":", p.line)) }

// inFile words a refusal as compilers do, so that editors can jump to it.
func inFile(file string, err error) error {
	if mistake, ok := errors.AsType[*refusal.Error](err); ok {
		return refused("%s: %s", place{file, mistake.Line}, joined(": ", mistake.Field, mistake.Message))
	}
	return err
}

func newDefinitions() *definitions {
	empty := client.Configuration{RecordTypes: map[string]data.JSON{}, Workflows: map[string]data.JSON{}, Triggers: map[string]data.JSON{}}
	return &definitions{empty, map[string]place{}}
}

func (d *definitions) sections() map[string]map[string]data.JSON {
	return map[string]map[string]data.JSON{"record_types": d.RecordTypes, "workflows": d.Workflows, "triggers": d.Triggers}
}

// readDefinitions merges files and folders, and reports the mistakes of them all.
func readDefinitions(paths []string) (*definitions, error) {
	d := newDefinitions()
	var mistakes []error
	for _, path := range paths {
		files, err := yamlFiles(path)
		mistakes = append(mistakes, err)
		for _, file := range files {
			mistakes = append(mistakes, d.addFile(file))
		}
	}
	return d, errors.Join(mistakes...)
}

// yamlFiles passes over hidden entries, such as .github.
func yamlFiles(root string) (files []string, _ error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // opening it says what is wrong
	}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		} else if err == nil && !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
			files = append(files, filepath.Join(root, path))
		}
		return err
	})
	if err == nil && files == nil {
		err = refused("%s holds no .yaml or .yml file", root)
	}
	return files, err
}

func (d *definitions) addFile(name string) error {
	file, err := openInput(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return d.add(name, text)
}

func (d *definitions) add(file string, text []byte) error {
	roots, err := yamlDocuments(text)
	mistakes := []error{inFile(file, err)}
	for _, root := range roots {
		sections, err := members(root, 0)
		mistakes = append(mistakes, inFile(file, err))
		for _, section := range sections {
			mistakes = append(mistakes, d.addSection(file, section))
		}
	}
	return errors.Join(mistakes...)
}

// addSection passes over keys that begin with x-, which are a home for anchors.
func (d *definitions) addSection(file string, section member) error {
	if strings.HasPrefix(section.name(), "x-") {
		return nil
	} else if d.sections()[section.name()] == nil {
		return inFile(file, mistakeAt(section.key, "%.60q is not a section; use record_types, workflows or triggers", section.name()))
	}
	named, err := members(section.value, 0)
	mistakes := []error{inFile(file, refusal.Within(section.name(), err))}
	for _, m := range named {
		mistakes = append(mistakes, d.define(file, section.name(), m))
	}
	return errors.Join(mistakes...)
}

func (d *definitions) define(file, section string, m member) error {
	name, path := m.name(), section+"."+m.name()
	if d.sections()[section][name] != nil {
		return inFile(file, mistakeAt(m.key, "%s is defined at %s too; keep one", path, d.places[path]))
	}
	c := conversion{mark: func(path string, line int) { d.places[path] = place{file, line} }}
	c.mark(path, m.key.Line)
	err := c.object(m.value, path, 0)
	d.sections()[section][name] = c.json
	var mistakes []error
	for _, mistake := range append(c.unclear, err) {
		mistakes = append(mistakes, inFile(file, refusal.Within(path, mistake)))
	}
	return errors.Join(mistakes...)
}

func (d *definitions) isEmpty() bool { return len(d.places) == 0 }

var asDottedPath = strings.NewReplacer("[", ".", "]", "")

// outward yields a field's dotted path, and then those of all that is around it.
func outward(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := asDottedPath.Replace(field); path != "" && yield(path); {
			path = path[:max(strings.LastIndex(path, "."), 0)]
		}
	}
}

// locate finds a field, or else the nearest thing around it that is written down.
func (d *definitions) locate(field string) (place, bool) {
	for path := range outward(field) {
		if found, ok := d.places[path]; ok {
			return found, true
		}
	}
	return place{}, false
}

// explain places the server's refusal. The server stops at the first definition
// that it cannot read, so the mistakes of that kind are all looked for here.
func (d *definitions) explain(err error) error {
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
	return refused("%snothing was applied", d.report(faults))
}

func (d *definitions) mistakes() (found []client.Fault) {
	for section, named := range d.sections() {
		for name, definition := range named {
			found = append(found, mistakesIn(section, name, definition)...)
		}
	}
	return found
}

// report gives each fault a line, in the order of the files.
func (d *definitions) report(faults []client.Fault) string {
	slices.SortFunc(faults, func(a, b client.Fault) int {
		first, _ := d.locate(a.Field)
		second, _ := d.locate(b.Field)
		return cmp.Or(cmp.Compare(first.file, second.file), cmp.Compare(first.line, second.line), cmp.Compare(a.Field, b.Field))
	})
	var lines strings.Builder
	for _, fault := range faults {
		at, _ := d.locate(fault.Field)
		fmt.Fprintln(&lines, joined(": ", at.String(), fault.Field, fault.Detail))
	}
	return lines.String()
}
