package scenario

import (
	"fmt"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
)

// difference describes the first place at which a value is not as wanted, or returns nil. An object may have more members than
// are wanted, and a wanted null is also met by a missing member. A list must have exactly the wanted elements.
func difference(path string, want, got gjson.Result) error {
	switch {
	case want.IsObject() && got.IsObject():
		for name, member := range want.ForEach {
			if err := difference(path+"."+name.Str, member, data.Member(got, name.Str)); err != nil {
				return err
			}
		}
		return nil
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		elements := got.Array()
		for i, element := range want.Array() {
			if err := difference(fmt.Sprintf("%s[%d]", path, i), element, elements[i]); err != nil {
				return err
			}
		}
		return nil
	case want.Type == gjson.Null && got.Type == gjson.Null, want.Type != gjson.JSON && data.Same(want, got):
		return nil
	case want.Type == gjson.String && got.Type == gjson.String && norm.NFC.String(want.Str) == norm.NFC.String(got.Str):
		return fmt.Errorf("expected %s to be %+.300q, and found %+.300q, which looks the same but has other Unicode characters", path, want.Str, got.Str)
	case !got.Exists():
		return fmt.Errorf("expected %s to be %s, and it is missing", path, terminal.Shorten(want.Raw, 300))
	}
	return fmt.Errorf("expected %s to be %s, and found %s", path, terminal.Shorten(want.Raw, 300), terminal.Shorten(got.Raw, 300))
}

// compare is difference for a value that an expectation may have left out.
func compare(path string, want, got data.JSON) error {
	if want == nil {
		return nil
	}
	return difference(path, data.Parse(want), data.Parse(got))
}
