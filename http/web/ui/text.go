package ui

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/onset-engine/onset/domain/data"
)

var english = message.NewPrinter(language.English)

// Number groups the digits of a count.
func Number[N ~int | ~int32 | ~int64](n N) string { return english.Sprintf("%d", int64(n)) }

// Count returns a number with its noun. The noun's plural must end in an added s.
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Span formats a duration, rounded down for quick reading.
func Span(d time.Duration) string {
	switch {
	case d < time.Second:
		return english.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return english.Sprintf("%.3g s", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return strings.TrimSuffix(english.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60), " 0 s")
	}
	return strings.TrimSuffix(english.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60), " 0 min")
}

// Words makes a label of a code such as not_selected.
func Words[T ~string](code T) string { return capital(strings.ReplaceAll(string(code), "_", " ")) }

// Sentence words a refusal's message for the console, with a capital letter and a full stop.
func Sentence(text string) string {
	return capital(strings.TrimSuffix(strings.TrimSpace(Plainly(text)), ".")) + "."
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Clip cuts text that is longer than size bytes, and adds an ellipsis.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

// Indent formats JSON on indented lines. It decodes nothing, so numbers keep every digit.
func Indent(value data.JSON) string {
	indented := value.Clone()
	_ = indented.Indent(jsontext.WithIndent("  ")) // Invalid JSON stays as it is.
	return string(indented)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// inUTC formats a time as it is shown until the page's script converts it to the viewer's zone.
func inUTC(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
