package data

import (
	"bytes"
	"encoding"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/onset-engine/onset/domain/refusal"
)

// ErrUnknownField refuses a JSON member that the target type does not have.
var ErrUnknownField = refusal.New(refusal.Invalid, "unknown_field")

var decoding = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(timeReader))

// Decode reads users' input into one of Onset's own types. It refuses unknown members and times that
// are out of range, and names the field at fault.
func Decode[T any](raw []byte, into *T) error {
	options := decoding
	if len(raw) > MaxSize {
		if hasVastObject(raw) {
			return refusal.ErrTooLarge.Because("an object has more than the limit of %d fields, and a value is at most 1 MiB", maxSettings)
		}
		options = json.JoinOptions(options, counted())
	}
	if err := json.Unmarshal(raw, into, options); err != nil {
		return explain(raw, err)
	}
	return nil
}

// maxSettings limits the number of values that Decode creates, because three bytes of a list can take
// hundreds of bytes in memory. A raw JSON value of the user's counts as one value.
const maxSettings = 250_000

// hasVastObject reports whether any object has more than maxSettings members. Decode checks this
// first, because the search for duplicate names takes memory for each name.
func hasVastObject(raw []byte) bool {
	if bytes.Count(raw, []byte(":")) <= maxSettings {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	for _, err := tokens.ReadToken(); err == nil; _, err = tokens.ReadToken() {
		if kind, length := tokens.StackIndex(tokens.StackDepth()); kind == '{' && length > 2*maxSettings {
			return true
		}
	}
	return false
}

func counted() json.Options {
	values := 0
	return json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(func(*jsontext.Decoder, any) error {
		if values++; values > maxSettings {
			return refusal.ErrTooLarge.Because("the request has more than the limit of %d fields and elements; send it in parts", maxSettings)
		}
		return errors.ErrUnsupported // tells the decoder to read the value as usual
	}), timeReader))
}

func explain(raw []byte, err error) error {
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return refusal.OnLine(lineAt(raw, int(broken.ByteOffset)), explainSyntax(broken))
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return refusal.Within(fieldPath(wrong.JSONPointer), explainMeaning(wrong))
	}
	return refusal.ErrMalformed.Because("not valid JSON: %v", err)
}

// syntaxRemedies says what to do about the usual mistakes, by how the parser's message begins.
var syntaxRemedies = []struct {
	message *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile(`^invalid character '(,|[\]}])' at start of (value|string)`), "remove the comma after the last item, or add the missing value"},
	{regexp.MustCompile(`^invalid character '[/#]'`), "JSON has no comments, so remove any"},
	{regexp.MustCompile("^invalid character '`'"), "remove the Markdown code fence"},
	{regexp.MustCompile(`^invalid character '[NI]' at start of value`), "JSON has no NaN, None or Infinity, so write null, and put text in double quotes"},
	{regexp.MustCompile(`^invalid character '(\\'|[“”‘’])'`), "put names and text in straight double quotes"},
}

func explainSyntax(broken *jsontext.SyntacticError) error {
	message := broken.Err.Error()
	for _, known := range syntaxRemedies {
		if known.message.MatchString(message) {
			message += "; " + known.remedy
		}
	}
	cause := refusal.ErrMalformed.Because("not valid JSON: %s", message)
	switch {
	case errors.Is(broken, jsontext.ErrDuplicateName):
		cause = refusal.ErrInvalid.Because("this field appears twice in one object; keep one")
	case errors.Is(broken, io.ErrUnexpectedEOF):
		cause = refusal.ErrMalformed.Because("not valid JSON: it ends before the value is complete")
	case strings.Contains(broken.Err.Error(), "max depth"):
		return ErrTooDeep.Because("nested deeper than the limit of %d levels", MaxDepth)
	case strings.Contains(broken.Err.Error(), "UTF-8"):
		cause = refusal.ErrMalformed.Because("the text is not UTF-8; save the file as UTF-8")
	}
	return refusal.Within(fieldPath(broken.JSONPointer), cause)
}

func explainMeaning(wrong *json.SemanticError) error {
	if errors.Is(wrong.Err, json.ErrUnknownName) {
		return ErrUnknownField.Because("unknown field; remove it or check its spelling")
	}
	if own, ok := errors.AsType[*refusal.Error](wrong.Err); ok {
		return own
	}
	return refusal.ErrInvalid.Because("expected %s", expected(wrong.GoType))
}

// Spelled is a setting that is written as text of a certain form.
type Spelled interface {
	// Spelling describes the form, for the error about a value that is not text.
	Spelling() string
}

func expected(t reflect.Type) string {
	if t == nil {
		return "another value"
	} else if spelled, ok := reflect.TypeAssert[Spelled](reflect.New(t)); ok {
		return spelled.Spelling()
	}
	switch {
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object"
	case t.Kind() == reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// fieldPath formats a JSON pointer the way the docs do: steps[0].url.
func fieldPath(pointer jsontext.Pointer) string {
	const longest = 200
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			token = "[" + token + "]"
		} else if path.Len() > 0 {
			token = "." + token
		}
		if path.Len()+len(token) > longest {
			break
		}
		path.WriteString(token)
	}
	return path.String()
}

func lineAt(raw []byte, offset int) int {
	return 1 + bytes.Count(raw[:min(offset, len(raw))], []byte("\n"))
}
