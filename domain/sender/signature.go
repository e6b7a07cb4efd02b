package sender

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Signature says how a sender signs the raw bytes of its calls.
type Signature struct {
	Scheme    string      `json:"scheme" enum:"standard_webhooks,github,stripe,shopify,slack,hmac"`
	Secret    SecretNames `json:"secret" doc:"The name of a secret, or a list of names of which any may sign"`
	Header    string      `json:"header,omitzero" doc:"For hmac: where the signature is"`
	Algorithm string      `json:"algorithm,omitzero" enum:"sha256,sha1,sha512" doc:"For hmac; default sha256"`
	Encoding  string      `json:"encoding,omitzero" enum:"hex,base64" doc:"For hmac; default hex"`
	Prefix    string      `json:"prefix,omitzero" doc:"For hmac: text before the signature, such as sha256="`
}

// retryKeys has, for each scheme, the expression for the id that a sender keeps the same across
// retries.
var retryKeys = map[string]string{
	"standard_webhooks": "headers['webhook-id']", "github": "headers['x-github-delivery']",
	"shopify": "headers['shopify-webhook-id' in headers ? 'shopify-webhook-id' : 'x-shopify-webhook-id']",
	"stripe":  "body.id", "slack": "body.event_id", "hmac": "",
}

// DeliveryID returns the expression for the id that the sender keeps the same across retries. It returns "" if the
// scheme has no such id, or if the signature is nil.
func (s *Signature) DeliveryID() string {
	if s == nil {
		return ""
	}
	return retryKeys[s.Scheme]
}

// Check validates the signature's settings. A nil signature is valid.
func (s *Signature) Check() error {
	if s == nil {
		return nil
	}
	_, known := retryKeys[s.Scheme]
	switch plain := s.Scheme == "hmac"; {
	case !known:
		return refusal.Field("scheme", "is standard_webhooks, github, stripe, shopify, slack or hmac")
	case !plain && s.Header+s.Algorithm+s.Encoding+s.Prefix != "":
		return refusal.Field("scheme", "%s settles the header, algorithm, encoding and prefix; remove them", s.Scheme)
	case plain && !data.IsHeaderName(s.Header):
		return refusal.Field("header", "is required: the name of the header that holds the signature")
	case !slices.Contains([]string{"", "sha256", "sha1", "sha512"}, s.Algorithm):
		return refusal.Field("algorithm", "is sha256, sha1 or sha512")
	case !slices.Contains([]string{"", "hex", "base64"}, s.Encoding):
		return refusal.Field("encoding", "is hex or base64")
	}
	return s.Secret.check()
}

// maxSigningSecrets bounds the secrets that are tried on each call.
const maxSigningSecrets = 5

// SecretNames is written as one name, or as a list of names while a secret is rotated.
type SecretNames []string

// UnmarshalJSON reads a name or a list.
func (names *SecretNames) UnmarshalJSON(raw []byte) error {
	*names = nil
	for _, name := range data.Parse(raw).Array() {
		if name.Type != gjson.String {
			return refusal.ErrInvalid.Because("expected the name of a secret, or a list of names")
		}
		*names = append(*names, strings.Clone(name.Str))
	}
	return nil
}

// MarshalJSON writes a single name without a list.
func (names SecretNames) MarshalJSON() ([]byte, error) {
	if len(names) == 1 {
		return data.AppendText(nil, names[0]), nil
	}
	return data.Encode([]string(names)), nil
}

func (names SecretNames) check() (err error) {
	if len(names) == 0 {
		return data.CheckName("secret", "")
	} else if len(names) > maxSigningSecrets {
		return refusal.Field("secret", "has more than the limit of %d names", maxSigningSecrets)
	}
	for _, name := range names {
		err = cmp.Or(err, data.CheckName("secret", name))
	}
	return err
}
