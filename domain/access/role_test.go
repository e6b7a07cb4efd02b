package access_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/access"
	dt "github.com/onset-engine/onset/domain/domaintest"
)

func TestGrantsThatAreRefused(t *testing.T) {
	for _, name := range []string{" ", "two\nlines", strings.Repeat("a", 129)} {
		dt.Refused(t, access.CheckGrant(name, access.Member, access.Owner, access.PersonalRoles), "invalid", "name")
	}
	dt.Refused(t, access.CheckGrant("ben", access.Ingest, access.Owner, access.PersonalRoles), "invalid", "role")
}

func TestOnlyAnOwnerMakesAnOwnersKey(t *testing.T) {
	up := access.KeyRequest{Name: "up", Role: access.Owner}
	_, err := access.CreateKey("1", up, access.Admin, time.Time{})
	dt.Refused(t, err, "forbidden", "")

	created, err := access.CreateKey("1", up, access.Owner, time.Time{})
	require.NoError(t, err)
	require.Equal(t, &access.KeyCreated{Key: "1", Name: "up", Role: access.Owner}, created.Data)
}

func TestAForbiddenRoleIsToldWhichRolesMay(t *testing.T) {
	require.NoError(t, access.MayBuild.Check(access.Admin))
	require.Contains(t, dt.Refused(t, access.MayBuild.Check(access.Viewer), "forbidden", "").Message, "[owner admin]")
}

func TestAKeyExpiresInTheFutureOrNever(t *testing.T) {
	now := dt.Time(t, "2030-01-07T08:00:00Z")
	for _, past := range []time.Time{now, now.Add(-time.Hour), {}} {
		_, err := access.CreateKey("1", access.KeyRequest{Name: "ci", Role: access.Viewer, ExpiresAt: &past}, access.Admin, now)
		dt.Refused(t, err, "invalid", "expires_at")
	}

	require.False(t, access.APIKey{}.HasExpired(now))
	require.False(t, access.APIKey{ExpiresAt: now.Add(time.Nanosecond)}.HasExpired(now))
	require.True(t, access.APIKey{ExpiresAt: now}.HasExpired(now))
}
