package provider

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// SettingType is what a setting holds. Empty is text.
type SettingType string

// The types of setting.
const (
	URLSetting     SettingType = "url"
	NumberSetting  SettingType = "number"
	BooleanSetting SettingType = "boolean"
)

// Setting describes one setting of an account or a source.
type Setting struct {
	Name     string      `json:"name"`
	Help     string      `json:"help"`
	Type     SettingType `json:"type,omitzero" enum:"url,number,boolean" doc:"Absent for a text setting"`
	Required bool        `json:"required,omitzero"`
	Default  string      `json:"default,omitzero"`
	Options  []string    `json:"options,omitempty" doc:"The allowed values"`
	Listed   bool        `json:"listed,omitzero" doc:"Its choices can be listed from the account"`
	Filter   bool        `json:"-"` // the setting only selects among the items that the other settings identify
	Access   bool        `json:"-"` // the account's setting only says how to reach the same login
	Host     bool        `json:"-"` // the account's setting names the host that Onset connects to
}

// SettingList is all the settings of an account or a source.
type SettingList []Setting

const maxSetting = 4096

// Fill validates the values and adds their defaults. A refusal names the setting at fault.
func (list SettingList) Fill(given Values) (Values, error) {
	filled, err := list.FillSome(given)
	for _, s := range list {
		if err == nil && s.Required && filled[s.Name] == "" {
			err = refusal.Field("settings."+s.Name, "is required: %s", s.Help)
		}
	}
	return filled, err
}

// FillSome is like Fill, but allows required values to be missing.
func (list SettingList) FillSome(given Values) (Values, error) {
	filled, names := Values{}, []string{}
	for _, s := range list {
		names = append(names, s.Name)
		if value := cmp.Or(strings.TrimSpace(given[s.Name]), s.Default); value != "" {
			if filled[s.Name] = value; s.problem(value) != "" {
				return nil, refusal.Field("settings."+s.Name, "%s", s.problem(value))
			}
		}
	}
	return filled, refusal.InOrder("settings", given, func(name, _ string) error {
		if slices.Contains(names, name) {
			return nil
		}
		return data.ErrUnknownField.Because("unknown setting; there are %v", names)
	})
}

func (s Setting) problem(value string) string {
	number, notNumber := strconv.ParseUint(value, 10, 31)
	switch target, notURL := data.ParseWebURL(value); {
	case len(value) > maxSetting || strings.ContainsFunc(value, data.IsControl):
		return "must be one line of up to 4,096 bytes"
	case s.Options != nil && !slices.Contains(s.Options, value):
		return "is one of " + strings.Join(s.Options, ", ")
	case s.Type == URLSetting && (notURL != nil || target.User != nil):
		return "must be a whole address that begins with http:// or https://, without credentials"
	case s.Type == NumberSetting && (notNumber != nil || number == 0):
		return "must be a whole number above zero"
	case s.Type == BooleanSetting && value != "true" && value != "false":
		return "must be true or false"
	}
	return ""
}

// Place returns the values that identify what is read, such as a folder. It leaves out filters, and
// the settings that only say how to connect.
func (list SettingList) Place(values Values) Values {
	place := maps.Clone(values)
	for _, s := range list {
		if s.Filter || s.Access {
			delete(place, s.Name)
		}
	}
	return place
}

// Values are settings as users give them.
type Values map[string]string

// UnmarshalJSON reads an object of settings, and converts numbers and booleans to text.
func (v *Values) UnmarshalJSON(raw []byte) error {
	root := gjson.ParseBytes(raw)
	if *v = (Values{}); !root.IsObject() && root.Type != gjson.Null {
		return refusal.ErrInvalid.Because("expected an object")
	}
	for name, value := range root.Map() {
		if value.Type == gjson.JSON {
			return refusal.Field(name, "expected text, not %s", data.Describe(value))
		} else if value.Type != gjson.Null {
			(*v)[name] = value.String()
		}
	}
	return nil
}

// Number returns the value of a number setting, or zero.
func (v Values) Number(name string) int {
	n, _ := strconv.Atoi(v[name])
	return n
}

// Is returns the value of a boolean setting.
func (v Values) Is(name string) bool { return v[name] == "true" }
