package configfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/yamljson"
)

// Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return p.File + terminal.If(p.Line > 0, fmt.Sprint(":", p.Line)) }

// places has the place of each field that files define, by dotted path.
type places map[string]Place

// locate finds a field in the files. For a field that is not written there, it finds the nearest parent that is.
func (all places) locate(field string) (Place, bool) {
	for path := range pathAndParents(field) {
		if found, ok := all[path]; ok {
			return found, true
		}
	}
	return Place{}, false
}

// section is a top-level key of a file, with its value.
type section struct {
	file string
	yamljson.Member
}

// readSections parses files and folders. The error lists the mistakes of all files.
func readSections(paths []string) (all []section, _ error) {
	var mistakes []error
	for _, path := range paths {
		files, err := yamlFiles(path)
		mistakes = append(mistakes, err)
		for _, file := range files {
			sections, err := readFile(file)
			all, mistakes = append(all, sections...), append(mistakes, err)
		}
	}
	return all, errors.Join(mistakes...)
}

// yamlFiles lists the YAML files in a folder, or returns root itself if it is not a folder. It skips hidden
// entries, such as .github.
func yamlFiles(root string) (files []string, _ error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // opening the file reports the error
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
		err = exit.Refusedf("%s holds no .yaml or .yml file", root)
	}
	return files, err
}

func readFile(name string) ([]section, error) {
	file, err := terminal.OpenInput(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return sectionsOf(name, text)
}

func sectionsOf(file string, text []byte) (all []section, _ error) {
	roots, err := yamljson.Documents(text)
	mistakes := []error{exit.InFile(file, err)}
	for _, root := range roots {
		named, err := yamljson.Members(root)
		mistakes = append(mistakes, exit.InFile(file, err))
		for _, m := range named {
			all = append(all, section{file, m})
		}
	}
	return all, errors.Join(mistakes...)
}

func (s section) checkName() error {
	if s.IsSpare() || slices.Contains([]string{"connections", "record_types", "workflows", "triggers", variablesSection, testsSection}, s.Name()) {
		return nil
	}
	return exit.InFile(s.file, yamljson.MistakeAt(s.Key, "%.60q is not a section; use connections, record_types, workflows, triggers, variables or tests", s.Name()))
}
