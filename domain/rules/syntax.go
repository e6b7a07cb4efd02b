package rules

import (
	"regexp"
	"strings"
)

// syntaxErrors reword the parser's messages, which list the names of its grammar's tokens. The first match is used.
var syntaxErrors = []struct {
	parser *regexp.Regexp
	words  string
}{
	{regexp.MustCompile(`(?s)^missing ('.*') at '<EOF>'$`), "the expression ends without $1"},
	{regexp.MustCompile(`(?s)^(mismatched|extraneous) input '<EOF>'.*`), "the expression ends too early"},
	{regexp.MustCompile(`(?s)^(?:mismatched|extraneous) input ('.*') expecting .*`), "$1 is not expected here"},
	{regexp.MustCompile(`(?s)^missing [A-Z_]+ at '<EOF>'$`), "the expression ends too early"},
	{regexp.MustCompile(`(?s)^missing [A-Z_]+ at ('.*')$`), "a name is missing before $1"},
	{regexp.MustCompile(`(?s)^no viable alternative at input ('.*')$`), "$1 is incomplete"},
	{regexp.MustCompile(`(?s)^token recognition error at: '=.*`), "write == to compare two values"},
	{regexp.MustCompile(`(?s)^token recognition error at: '(["']).*`), "the text that begins with $1 is not closed, or has a wrong escape"},
	{regexp.MustCompile(`(?s)^token recognition error at: ('.*')$`), "$1 is not expected here"},
}

func withoutTokenNames(message string) string {
	const prefix = "Syntax error: "
	if cause, isSyntax := strings.CutPrefix(message, prefix); isSyntax {
		for _, e := range syntaxErrors {
			if e.parser.MatchString(cause) {
				return prefix + e.parser.ReplaceAllString(cause, e.words)
			}
		}
	}
	return message
}
