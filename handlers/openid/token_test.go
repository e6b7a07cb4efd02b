package openid_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/openid"
)

const fakeSecret = "the-secret-of-the-client"

// fake is a provider whose token endpoint a test writes, for replies that a real provider cannot be made to send.
type fake struct {
	url string
	key *ecdsa.PrivateKey
}

// finishAtFake finishes a sign-in whose nonce is "n".
func finishAtFake(t *testing.T, token func(fake, http.ResponseWriter, *http.Request)) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	metadata := &oidctest.Server{Algorithms: []string{oidc.ES256}, PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.ES256}}}
	metadata.SetIssuer(server.URL)
	mux.Handle("/", metadata)
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		token(fake{server.URL, key}, w, r)
	})
	client, err := openid.New(openid.Config{Issuer: server.URL, ClientID: "onset", ClientSecret: fakeSecret})
	require.NoError(t, err)
	_, err = client.Finish(t.Context(), openid.Request{State: "s", Nonce: "n"}, openid.Answer{State: "s", Code: "c"})
	return err
}

// tokenWith answers with a correct ID token, to whose claims a merge patch is applied.
func tokenWith(patch string) func(fake, http.ResponseWriter, *http.Request) {
	return func(f fake, w http.ResponseWriter, _ *http.Request) {
		claims := fmt.Sprintf(`{"iss":%q,"aud":"onset","sub":"ana","nonce":"n","exp":%d}`, f.url, time.Now().Add(time.Hour).Unix())
		signed := oidctest.SignIDToken(f.key, "1", oidc.ES256, string(data.Merge(data.JSON(claims), data.JSON(patch))))
		_, _ = fmt.Fprintf(w, `{"access_token":"a","id_token":%q}`, signed)
	}
}

func TestAnIDTokenMustNameTheIssuerTheClientAndAPerson(t *testing.T) {
	require.NoError(t, finishAtFake(t, tokenWith(`{}`)))

	for patch, cause := range map[string]string{
		`{"iss":"other"}`: "different provider", `{"aud":"other"}`: "expected audience", `{"aud":["onset","other"],"azp":"other"}`: "another client",
		`{"sub":null}`: "names no subject", `{"nonce":null}`: "nonce", `{"exp":null}`: "expired",
	} {
		err := finishAtFake(t, tokenWith(patch))
		require.ErrorIs(t, err, openid.ErrBadAnswer, patch)
		require.ErrorContains(t, err, cause)
	}
}

func TestAReplyWithoutAUsableTokenNamesItsCauseAndNotTheSecret(t *testing.T) {
	for cause, reply := range map[string]string{
		"the provider sent none": `{"access_token":"a"}`,
		"is not known":           `{"error":"invalid_client","error_description":"` + fakeSecret + ` is not known"}`,
	} {
		err := finishAtFake(t, func(_ fake, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(reply)) })
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), fakeSecret)
	}
}

func TestTheSecretFollowsNoRedirect(t *testing.T) {
	var calls atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer elsewhere.Close()

	err := finishAtFake(t, func(_ fake, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})

	require.ErrorIs(t, err, openid.ErrBadAnswer)
	require.Zero(t, calls.Load())
}
