package web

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

var errForged = refusal.New(refusal.Forbidden, "page_expired")

// csrfToken shows that a post comes from a page that Onset gave to this browser.
// It is derived from a cookie, so any node can check it and none stores it.
type csrfToken string

func csrfOf(secret string) csrfToken {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(csrfField))
	return csrfToken(base64.RawURLEncoding.EncodeToString(mac.Sum(nil)))
}

// signInCSRF gives the sign-in page's token, and the browser its cookie if it has none.
func (r *request) signInCSRF() csrfToken {
	secret := signInCookie.read(r)
	if secret == "" {
		secret = rand.Text()
		signInCookie.set(r, secret, 0)
	}
	return csrfOf(secret)
}

// check refuses a post that lacks the token, or that the browser says is another site's.
// Origin is of no use here: under no-referrer, browsers send it as null.
func (t csrfToken) check(r *request, posted url.Values) error {
	from := r.http.Get("Sec-Fetch-Site")
	if from == "cross-site" || from == "same-site" || !hmac.Equal([]byte(t), []byte(posted.Get(csrfField))) {
		return errForged.Because("the post does not come from a page of this session")
	}
	return nil
}
