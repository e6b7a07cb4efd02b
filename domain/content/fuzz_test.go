package content_test

import (
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
)

func FuzzAQueryIsReadAsTheStandardLibraryReadsAValidOne(f *testing.F) {
	f.Add("a=1&a=%C3%A4+b&&=&c")
	f.Add("100%=a;b&%ff")
	f.Fuzz(func(t *testing.T, text string) {
		values := content.ParseQuery(text, data.Charset{})
		require.Equal(t, values, content.ParseQuery(values.Encode(), data.Charset{}))
		plain, _ := url.QueryUnescape(text)
		if standard, err := url.ParseQuery(text); err == nil && utf8.ValidString(plain) && !strings.Contains(plain, "\ufeff") {
			require.Equal(t, standard, values)
		}
	})
}
