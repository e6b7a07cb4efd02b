package builder

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

// sampled is how many of a type's records lend their fields to the suggestions.
const sampled = 10

// offers are what an editor suggests from the workspace. Nothing that is saved depends on them.
type offers struct {
	workflows, secrets []string
	types              []data.RecordType
	accounts           []handlers.Account // the workspace's
	settings           domain.Settings
}

func offersOf(call *handlers.Call) (o offers, _ error) {
	names, namesErr := call.Names("")
	secrets, secretsErr := ui.All(call.Secrets)
	written, writtenErr := call.WrittenTypes()
	declared, declaredErr := ui.All(call.RecordTypes)
	accounts, accountsErr := ui.All(call.Accounts)
	workspace, workspaceErr := call.Settings()
	for _, s := range secrets {
		o.secrets = append(o.secrets, s.Name)
	}
	for _, t := range written {
		o.types = append(o.types, t.RecordType)
	}
	for _, t := range declared {
		o.types = append(o.types, t.RecordType)
	}
	o.types = slices.DeleteFunc(o.types, func(t data.RecordType) bool { return t.Connection == domain.EventsConnection })
	o.workflows, o.settings = names.Workflows, workspace.Settings
	o.accounts = slices.DeleteFunc(accounts, func(a handlers.Account) bool { return a.Member != "" })
	return o, cmp.Or(namesErr, secretsErr, writtenErr, declaredErr, accountsErr, workspaceErr)
}

// recordType asks for a connection and one of its types.
func (o offers) recordType() part {
	return depending(func(f form) part {
		var connections, types []string
		for _, t := range o.types {
			if connections = append(connections, t.Connection); f.get("connection") == "" || f.get("connection") == t.Connection {
				types = append(types, t.Type)
			}
		}
		return beside(
			identifier("connection", "Connection").example("shop").required().suggest(distinct(connections)...),
			identifier("type", "Type of record").example("sale").required().suggest(distinct(types)...),
		)
	})
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func accountOptions(accounts []handlers.Account, wanted func(handlers.Account) bool) (options []ui.Option) {
	for _, a := range accounts {
		if wanted(a) {
			options = append(options, option(a.Name, a.Name))
		}
	}
	return options
}

// fieldsOf gives those that a type declares, and those of its latest records.
func fieldsOf(call *handlers.Call, of data.RecordType) (fieldTypes, error) {
	fields := fieldTypes{}
	if of.Check() != nil {
		return fields, nil //nolint:nilerr // it is still being typed
	}
	declared, err := call.RecordType(of)
	if err != nil && !errors.Is(err, domain.ErrUnknownRecordType) {
		return nil, err
	}
	for name, field := range declared.Fields {
		fields[name] = field.Type
	}
	latest, err := call.Records(of, first(sampled))
	for _, record := range latest.Items {
		fields.learn("", data.Parse(record.Data))
	}
	return fields, err
}
