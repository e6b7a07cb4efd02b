package console_test

import (
	"testing"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestAPasswordIsChangedInPlace(t *testing.T) {
	e := enginetest.New(t)
	b := browsertest.New(t, e)
	b.SignIn("lead", "admin")

	b.Do(browsertest.Fill("current", "not the password"), browsertest.Fill("password", "another long password"), browsertest.Press("Set password"))
	b.Sees("This is not your password.")
	b.Inspect("profile")
	b.Load(browsertest.Fill("current", browsertest.Password), browsertest.Press("Set password"))
	b.Sees("Your password is set")
}
