package postgres_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore/postgres"
)

func TestAFullDiskIsAnOutageWithANameOfItsOwn(t *testing.T) {
	for code, reason := range map[string]*refusal.Reason{"53100": postgres.ErrDiskFull, "53300": postgres.ErrUnavailable} {
		err := postgres.Classify(&pgconn.PgError{SeverityUnlocalized: "ERROR", Code: code})

		refused, ok := errors.AsType[*refusal.Error](err)
		require.True(t, ok)
		require.Equal(t, reason, refused.Reason)
		require.ErrorIs(t, err, postgres.ErrUnavailable)
		require.True(t, postgres.IsOutage(err))
	}
}
