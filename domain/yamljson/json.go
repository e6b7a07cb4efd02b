package yamljson

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/refusal"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)
	jsonStart  = regexp.MustCompile(`^\s*\{\s*["/]`)
)

// jsonAsYAML rewrites valid JSON as YAML that has the same values on the same lines. YAML refuses or misreads some JSON: an
// emoji as two escapes, a tab before the first brace, a line break before a colon, and U+0085 within a string.
func jsonAsYAML(text []byte) []byte {
	return jsonString.ReplaceAllFunc(bytes.ReplaceAll(text, []byte("\t"), []byte(" ")), func(token []byte) []byte {
		end := bytes.LastIndexByte(token, '"') + 1
		var value string
		if err := json.Unmarshal(token[:end], &value); err != nil || hasHalfCharacter(token, value) {
			return token
		}
		quoted := strconv.AppendQuoteToASCII(nil, value)
		if spaces, isKey := bytes.CutSuffix(token[end:], []byte(":")); isKey {
			return append(append(quoted, ':'), spaces...)
		}
		return quoted
	})
}

// hasHalfCharacter reports whether decoding a string has replaced half of a surrogate pair. Such a string is left for
// the YAML parser to refuse.
func hasHalfCharacter(token []byte, value string) bool {
	const replacement = string(utf8.RuneError)
	return strings.Count(value, replacement) > bytes.Count(token, []byte(replacement))+bytes.Count(bytes.ToLower(token), []byte(`\ufffd`))
}

// explainJSON returns the syntax error of a text that begins like JSON. It returns nil for any other text.
func explainJSON(text []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok || !jsonStart.Match(text) {
		return nil
	}
	remedy := "check the commas, quotes and brackets up to here"
	if strings.Contains(syntax.Error(), "'/'") {
		remedy = "JSON has no comments, so remove this one"
	}
	line := 1 + len(lineEnd.FindAllIndex(text[:max(syntax.Offset-1, 0)], -1))
	return refusal.OnLine(line, refusal.ErrMalformed.Because("not valid JSON: %v; %s", syntax, remedy))
}
