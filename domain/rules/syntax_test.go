package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onset-engine/onset/domain/rules"
)

func TestASyntaxErrorNamesNoTokenOfTheGrammar(t *testing.T) {
	for source, want := range map[string]string{
		"body.total >":   "the expression ends too early",
		"(body.total":    "the expression ends without ')'",
		"body.total > >": "'>' is not expected here",
		"body.a body.b":  "'body' is not expected here",
		"body.":          "'.' is incomplete",
		"body.a = 1":     "write == to compare two values",
		"body.a == 'x":   "the text that begins with ' is not closed",
		"body.a # 1":     "'#' is not expected here",
	} {
		_, err := rules.Compile(rules.InCall, source)
		assert.ErrorContains(t, err, "Syntax error: "+want, source)
	}
}
