package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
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
		mistakes = append(mistakes, inFile(file, d.define(file, section.name(), m.name(), m.key, m.value)))
	}
	return errors.Join(mistakes...)
}

func (d *definitions) define(file, section, name string, key, value *yaml.Node) error {
	path := section + "." + name
	if d.sections()[section][name] != nil {
		return mistakeAt(key, "%s is defined at %s too; keep one", path, d.places[path])
	}
	c := conversion{mark: func(path string, line int) { d.places[path] = place{file, line} }}
	c.mark(path, key.Line)
	err := c.object(value, path, 0)
	d.sections()[section][name] = c.json
	return refusal.Within(path, err)
}

func (d *definitions) isEmpty() bool { return len(d.places) == 0 }

var asDottedPath = strings.NewReplacer("[", ".", "]", "")

// locate finds a field, or else the nearest thing around it that is written down.
func (d *definitions) locate(field string) (place, bool) {
	for path := asDottedPath.Replace(field); path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
		if found, ok := d.places[path]; ok {
			return found, true
		}
	}
	return place{}, false
}

// explain places the server's refusal. The server stops at the first mistake, so
// the other definitions are checked here, as far as they can be on their own.
func (d *definitions) explain(err error) error {
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok {
		return err
	}
	at, found := d.locate(problem.Field)
	if !found {
		return err
	}
	lines := []string{fmt.Sprintf("%s: %s", at, strings.TrimPrefix(problem.Detail, "line 1: "))}
	for _, mistake := range d.mistakes() {
		if at, _ := d.locate(mistake.Field); mistake.Field != problem.Field {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", at, mistake.Field, mistake.Message))
		}
	}
	return refused("%s\nnothing was applied", strings.Join(lines, "\n"))
}

func (d *definitions) mistakes() (found []*refusal.Error) {
	for _, section := range slices.Sorted(maps.Keys(d.sections())) {
		named := d.sections()[section]
		for _, name := range slices.Sorted(maps.Keys(named)) {
			var alone handlers.Configuration
			err := data.Decode(data.Encode(map[string]map[string]data.JSON{section: {name: named[name]}}), &alone)
			if err == nil {
				err = alone.Check()
			}
			if mistake, ok := errors.AsType[*refusal.Error](err); ok {
				found = append(found, mistake)
			}
		}
	}
	return found
}
