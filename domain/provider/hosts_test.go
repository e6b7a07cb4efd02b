package provider_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/provider"
)

func TestAListOfHostsCoversItsNamesInAnySpellingAndNoOthers(t *testing.T) {
	hosts := provider.Hosts{"Mail.example", "*.desk.example.", "127.0.0.1", "::1"}
	require.NoError(t, hosts.Check())

	for _, host := range []string{"mail.example", "MAIL.example.", "a.desk.example", "a.b.desk.example", "127.0.0.1", "::ffff:127.0.0.1", "0:0::1"} {
		assert.True(t, hosts.Allows(host), host)
	}
	for _, host := range []string{
		"", "a.mail.example", "mail.example.test", "desk.example", "helpdesk.example", "*.desk.example", "127.0.0.2", "127.1",
		"other.test/.desk.example", "other.test:1#.desk.example", "::2%.desk.example",
	} {
		assert.False(t, hosts.Allows(host), host)
	}
}

func TestNoListAllowsEveryHostAndAnEmptyListNone(t *testing.T) {
	require.True(t, provider.Hosts(nil).Allows("mail.example"))
	require.False(t, provider.Hosts{}.Allows("mail.example"))
}

func TestEntriesThatCouldNeverMatchAreRefused(t *testing.T) {
	for _, entry := range []string{"", "*", "*.", "https://mail.example", "mail.example:993", "mail.*", "*.127.0.0.1", "127.0.0.0/8", " mail.example"} {
		assert.ErrorContains(t, provider.Hosts{entry}.Check(), "is not a host", entry)
	}
	require.ErrorContains(t, slices.Repeat(provider.Hosts{"mail.example"}, 201).Check(), "limit of 200")
}
