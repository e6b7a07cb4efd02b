package ui

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"

	"github.com/onset-engine/onset/domain/refusal"
)

// csrfField cannot be the name of a form's field, which has no colon.
const csrfField = "onset:csrf"

// signInCookie stands in for a session until there is one, so that no other
// site can sign a browser in to an account of its choosing.
const signInCookie cookie = "onset_sign_in"

// ErrForged refuses a post that does not come from a page that Onset gave to this browser.
var ErrForged = refusal.New(refusal.Forbidden, "page_expired")

// CSRFToken shows that a post comes from a page that Onset gave to this browser.
// It is derived from a cookie, so any node can check it and none stores it.
type CSRFToken string

func csrfOf(secret string) CSRFToken {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(csrfField))
	return CSRFToken(base64.RawURLEncoding.EncodeToString(mac.Sum(nil)))
}

// SignInCSRF gives the sign-in page's token, and the browser its cookie if it has none.
func (r *Request) SignInCSRF() CSRFToken {
	secret := signInCookie.read(r)
	if secret == "" {
		secret = rand.Text()
		signInCookie.set(r, secret, 0)
	}
	return csrfOf(secret)
}

// Check refuses a post that lacks the token, or that the browser says is another site's.
// Origin is of no use here: under no-referrer, browsers send it as null.
func (t CSRFToken) Check(r *Request, posted url.Values) error {
	from := r.HTTP.Get("Sec-Fetch-Site")
	if from == "cross-site" || from == "same-site" || !hmac.Equal([]byte(t), []byte(posted.Get(csrfField))) {
		return ErrForged.Because("this page has expired, and nothing was changed; load it again")
	}
	return nil
}
