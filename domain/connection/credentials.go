package connection

import (
	"regexp"
	"strings"

	"github.com/onset-engine/onset/domain/data"
)

// credentialName matches the usual names of the headers and parameters that carry a credential or a signature.
var credentialName = regexp.MustCompile(`(?i)authorization|signature|hmac|secret|passw|apikey|token$|(^|[-_])(api[-_]key|access[-_]key|auth|jwt|cookie|sig)($|[-_])|^key$`)

// WithoutCredentials returns an object of headers or parameters without the members whose names suggest a credential, and
// without the member also.
func WithoutCredentials(object data.JSON, also string) data.JSON {
	kept := data.JSON("{")
	for name, value := range data.Parse(object).ForEach {
		if credentialName.MatchString(name.Str) || strings.EqualFold(name.Str, also) {
			continue
		} else if len(kept) > 1 {
			kept = append(kept, ',')
		}
		kept = append(append(data.AppendText(kept, name.Str), ':'), value.Raw...)
	}
	return append(kept, '}')
}
