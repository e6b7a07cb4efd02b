package openid

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// Person is someone who has signed in at the provider.
type Person struct {
	// Issuer and Subject together say who the person is.
	Issuer, Subject string
	Name            string
	// Groups is nil if the provider sent no such claim.
	Groups []string
}

// personOf reads the ID token's claims. Many providers leave claims out of the ID token, so personOf asks the UserInfo
// endpoint for the groups or the name if they are missing.
func (c *Client) personOf(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, signed claims) (Person, error) {
	p := Person{c.config.Issuer, signed.text("sub"), signed.name(c.config.NameClaim), signed.groups(c.config.GroupsClaim)}
	if (p.Groups == nil || p.Name == "") && provider.UserInfoEndpoint() != "" {
		var more claims
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err == nil {
			more, err = claimsOf(info)
		}
		if err != nil {
			return Person{}, c.failure(ErrUnavailable, "read the UserInfo: %v", err)
		} else if info.Subject != p.Subject {
			return Person{}, c.failure(ErrBadAnswer, "the UserInfo is of another subject than the ID token")
		}
		if p.Name = cmp.Or(p.Name, more.name(c.config.NameClaim)); p.Groups == nil {
			p.Groups = more.groups(c.config.GroupsClaim)
		}
	}
	p.Name = cmp.Or(p.Name, p.Subject)
	return p, nil
}

// claims is the JSON object of an ID token or of a UserInfo.
type claims json.RawMessage

func claimsOf(source interface{ Claims(into any) error }) (claims, error) {
	var raw json.RawMessage
	err := source.Claims(&raw)
	return claims(raw), err
}

// get finds a claim by its name, which may be a URL with dots, or else by a dotted path.
func (c claims) get(name string) gjson.Result {
	value := gjson.GetBytes(c, gjson.Escape(name))
	if value.Exists() {
		return value
	}
	value = gjson.ParseBytes(c)
	for part := range strings.SplitSeq(name, ".") {
		value = value.Get(gjson.Escape(part))
	}
	return value
}

func (c claims) text(name string) string { return c.get(name).Str }

// name reads a claim, or else the first of the usual claims. A provider that joins two empty names sends a space.
func (c claims) name(claim string) string {
	if claim != "" {
		return strings.TrimSpace(c.text(claim))
	}
	return cmp.Or(c.name("preferred_username"), c.name("email"), c.name("name"))
}

// groups reads a list of texts, one text, or an object whose keys are the groups. It returns nil if the claim is missing.
// An e-mail address counts only if the provider has verified it, because people can often type their own.
func (c claims) groups(claim string) []string {
	value := c.get(claim)
	if value.Type == gjson.Null || claim == "email" && !c.get("email_verified").Bool() {
		return nil
	}
	groups := []string{}
	value.ForEach(func(key, item gjson.Result) bool {
		if value.IsObject() && item.Type != gjson.False && item.Type != gjson.Null {
			groups = append(groups, key.Str)
		} else if item.Type == gjson.String {
			groups = append(groups, item.Str)
		}
		return true
	})
	return groups
}
