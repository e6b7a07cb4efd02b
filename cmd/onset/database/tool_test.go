package database

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPasswordsStayOutOfArguments(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"postgres://u:p%40ss@db/onset?sslmode=require":     "postgres://u@db/onset?sslmode=require",
		"postgres://u@db:5432/onset?password=p&user=x":     "postgres://u@db:5432/onset?user=x",
		"postgresql://a:1,b:2/onset?host=/tmp&password=p":  "postgresql://a:1,b:2/onset?host=/tmp",
		`host=db password = 'a \' b' user=u`:               "host=db user=u",
		"postgres://onset@/onset?host=/srv/a:b@c&port=543": "postgres://onset@/onset?host=/srv/a:b@c&port=543",
	} {
		require.Equal(t, want, withoutPassword(given))
	}
}
