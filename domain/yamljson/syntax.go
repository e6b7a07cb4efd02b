package yamljson

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/onset-engine/onset/domain/refusal"
)

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	lineEnd     = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

	// oddSpace matches a line that has a no-break or zero-width space where YAML needs a plain one.
	oddSpace = regexp.MustCompile(`^[ -]*(?:[\w./-]+:)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`)
	// signedValue matches a line whose value begins with a character that YAML reads as syntax.
	signedValue = regexp.MustCompile("^\\s*(?:- +)*(?:- +|[\\w./-]+: +)(\\{\\{|[*&@%`!|>,?])(.*)")
	// signedElement is like signedValue, for a value within brackets or braces.
	signedElement = regexp.MustCompile("[\\[{](?:.*[,:] )? *([*&@%`])")
	// bareVariable matches a line that uses a variable within brackets or braces, and outside quotes.
	bareVariable = regexp.MustCompile(`^(?:[^"'\[{$]|"[^"]*"|'[^']*')*[\[{](?:[^"']|"[^"]*"|'[^']*')*\$\{`)
	// continuedValue matches a line whose value goes on after a closing quote or bracket.
	continuedValue = regexp.MustCompile(`^\s*(?:- +)*(?:- +|[\w./-]+: +)(?:"[^"\\]*"|'[^']*'|\[[^\[\]]*\]) *[^\s#,:\]}]`)
)

const oddSpaceMessage = "the line has a no-break or other special space, as text copied from a web page does; replace it with a plain space"

// parseYAML returns the documents of a text.
func parseYAML(text []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, &document)
	}
}

// explainYAML gives a syntax error its line, its likely cause and a remedy.
func explainYAML(err error, lines []string) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	// The parser often names the line on which the enclosing block begins, or no line. The faulty line is the last line
	// of the shortest beginning of the file that has the same error.
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, other := parseYAML([]byte(strings.Join(lines[:i+1], "\n") + "\n"))
		return other != nil && other.Error() == err.Error()
	})
	// Pasted text can pass as the start of a long value, so the parser may stop a line or two after it.
	for i := at; i >= max(at-2, 0); i-- {
		if cause := pastedFault(lines[i]); cause != "" {
			return errSyntax(i+1, cause)
		}
	}
	return errSyntax(at+1, causeOf(parts[2], lines[at]))
}

func errSyntax(line int, cause string) error {
	return refusal.OnLine(line, refusal.ErrMalformed.Because("not valid YAML: %s", cause))
}

// pastedFault names what a line has brought from another kind of text, or returns "".
func pastedFault(line string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return "the line is a Markdown code fence; remove it"
	case strings.HasPrefix(line, "<<<<<<<"):
		return "the file has the markers of a merge conflict; resolve the conflict"
	case strings.HasPrefix(strings.TrimSpace(line), "//"):
		return "// does not begin a comment; use #"
	case oddSpace.MatchString(line):
		return oddSpaceMessage
	}
	return ""
}

func causeOf(problem, line string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "the line is indented with a tab; indent with spaces"
	case bareVariable.MatchString(line):
		return `within brackets or braces, a value that has a variable must be in quotes, like this: "${NAME}"`
	case strings.Contains(problem, "unknown anchor"):
		return problem + "; define the anchor with & before this line, or put text that begins with * in quotes"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return problem + `; within double quotes write \\ for a backslash, or use single quotes`
	case strings.Contains(problem, "control characters"):
		return problem + "; remove them, and save the file as UTF-8"
	case strings.Contains(problem, "mapping values"):
		return cmp.Or(missingQuotes(line), problem+`; check the indentation, and put text that holds ": " in quotes`)
	}
	return cmp.Or(missingQuotes(line), problem+"; check the indentation, and that each quote and bracket is closed")
}

var alias = regexp.MustCompile(`\*[\w-]+\s*(?:#.*)?$`)

// missingQuotes says which value of a line needs quotes. It returns "" if the line is valid by itself, as `body: |` is.
func missingQuotes(line string) string {
	if _, err := parseYAML([]byte(strings.TrimSpace(line))); err == nil || strings.Contains(err.Error(), "unknown anchor") && alias.MatchString(line) {
		return ""
	}
	if found := signedValue.FindStringSubmatch(line); found != nil {
		return "a value that begins with " + found[1] + " must be in quotes, like this: " + inQuotes(found[1]+found[2])
	} else if found := signedElement.FindStringSubmatch(line); found != nil {
		return "a value that begins with " + found[1] + " must be in quotes"
	} else if continuedValue.MatchString(line) {
		return "the value goes on after its closing quote or bracket; put the whole value in quotes of the other kind"
	}
	return ""
}

// inQuotes writes the rest of a line as a quoted value, without the line's comment.
func inQuotes(value string) string {
	value, _, _ = strings.Cut(value, " #")
	return strconv.Quote(strings.TrimSpace(value))
}

// misreadings finds text that is valid YAML, but that YAML does not read as its author meant it.
type misreadings struct {
	lines   []string
	aliased map[*yaml.Node]bool
}

func checkMisreadings(documents []*yaml.Node, lines []string) error {
	m := misreadings{lines, map[*yaml.Node]bool{}}
	for _, document := range documents {
		m.noteAliases(document)
	}
	for _, document := range documents {
		root := document.Content[0]
		for i, node := range root.Content {
			isSpare := root.Kind == yaml.MappingNode && strings.HasPrefix(root.Content[i-i%2].Value, "x-")
			if err := m.check(node, isSpare); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m misreadings) noteAliases(node *yaml.Node) {
	m.aliased[node.Alias] = true
	for _, child := range node.Content {
		m.noteAliases(child)
	}
}

// check checks a node and all that it holds. isSpare says that the node is under an x- key, where anchors may go unused.
func (m misreadings) check(node *yaml.Node, isSpare bool) (err error) {
	if node.Kind == yaml.ScalarNode && node.Line <= len(m.lines) {
		switch line := m.lines[node.Line-1]; {
		case isNegation(node, line):
			return errTag(node, "!")
		case node.Anchor != "" && !m.aliased[node] && !isSpare:
			return MistakeAt(node, "YAML reads %.60q as an anchor, which nothing uses; put text that begins with & in quotes, or remove the anchor", "&"+node.Anchor)
		case node.Style == 0 && oddSpace.MatchString(line):
			return MistakeAt(node, oddSpaceMessage)
		}
	}
	for i := 0; err == nil && i < len(node.Content); i++ {
		err = m.check(node.Content[i], isSpare)
	}
	return err
}

// isNegation recognizes a value such as `if: ! blank(x)`. YAML reads the ! as an empty tag, and the parser
// silently drops it, which would turn the condition into its opposite.
func isNegation(node *yaml.Node, line string) bool {
	if node.Style&yaml.TaggedStyle != 0 || !strings.Contains(line, "! ") {
		return false
	}
	characters := []rune(line)
	return node.Column <= len(characters) && characters[node.Column-1] == '!'
}
