// Package console_test uses the console in Chromium and by plain HTTP.
package console_test

import (
	"testing"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
