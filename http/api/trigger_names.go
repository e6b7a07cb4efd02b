package api

import (
	"reflect"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rename"
)

// A request names a trigger by its present name, and the handlers know it by its key. This file translates between the two. A field
// that holds a trigger's name has the tag names:"trigger".

// translation changes the names of triggers in values of one type. A nil translation has nothing to change.
type translation func(v reflect.Value, translate func(string) string)

// translationOf builds the translation of a type. It replaces what it changes behind a pointer or in a slice, which may be shared.
func translationOf(t reflect.Type, tagged bool, within map[reflect.Type]bool) translation {
	switch {
	case tagged && t == reflect.TypeFor[data.JSON]():
		return translateMember
	case tagged && t.Kind() == reflect.String:
		return func(v reflect.Value, translate func(string) string) { v.SetString(translate(v.String())) }
	case t.Kind() == reflect.Struct && !within[t]:
		within[t] = true
		defer delete(within, t)
		return structTranslation(t, within)
	case t.Kind() != reflect.Pointer && t.Kind() != reflect.Slice:
		return nil
	}
	inner := translationOf(t.Elem(), tagged, within)
	if inner == nil {
		return nil
	}
	return func(v reflect.Value, translate func(string) string) {
		if v.IsNil() {
			return
		} else if t.Kind() == reflect.Pointer {
			copied := reflect.New(t.Elem())
			copied.Elem().Set(v.Elem())
			inner(copied.Elem(), translate)
			v.Set(copied)
			return
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			inner(v.Index(i), translate)
		}
	}
}

func structTranslation(t reflect.Type, within map[reflect.Type]bool) (all translation) {
	for i := range t.NumField() {
		field, earlier := t.Field(i), all
		if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
			continue
		}
		own := translationOf(field.Type, field.Tag.Get("names") == "trigger", within)
		if own == nil {
			continue
		}
		all = func(v reflect.Value, translate func(string) string) {
			if own(v.Field(i), translate); earlier != nil {
				earlier(v, translate)
			}
		}
	}
	return all
}

// translateMember translates the member trigger of a JSON object.
func translateMember(v reflect.Value, translate func(string) string) {
	if name := data.Member(data.Parse(v.Bytes()), "trigger").Str; translate(name) != name {
		v.SetBytes(data.Merge(v.Bytes(), append(data.AppendText([]byte(`{"trigger":`), translate(name)), '}')))
	}
}

// withTriggerNames wraps a route's handler, so that it is given keys and its reply has names.
func withTriggerNames[P, B, R any](rt route, handler func(*request, *P, B) (R, error)) func(*request, *P, B) (R, error) {
	of := func(t reflect.Type) translation { return translationOf(t, false, map[reflect.Type]bool{}) }
	inParams, inBody, inReply := of(reflect.TypeFor[P]()), of(reflect.TypeFor[B]()), of(reflect.TypeFor[R]())
	if strings.Contains(rt.call, "/v1/triggers/{name}") || strings.Contains(rt.call, "/v1/forms/{name}") {
		inParams = func(v reflect.Value, translate func(string) string) {
			v.FieldByName("Name").SetString(translate(v.FieldByName("Name").String()))
		}
	}
	if inParams == nil && inBody == nil && inReply == nil {
		return handler
	}
	return func(r *request, params *P, body B) (result R, _ error) {
		names, err := r.TriggerNames()
		if err != nil {
			return result, err
		}
		inParams.apply(params, names, names.Key)
		inBody.apply(&body, names, names.Key)
		result, err = handler(r, params, body)
		inReply.apply(&result, names, names.Name)
		return result, err
	}
}

func (t translation) apply(pointer any, names rename.Names, translate func(string) string) {
	if t != nil && !names.IsEmpty() {
		t(reflect.ValueOf(pointer).Elem(), translate)
	}
}
