package connection

import (
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/workflow"
)

// Auth is how Onset signs in to a source. Several kinds have it, so it is a member of Definition and not of a kind's settings.
type Auth struct {
	Username    string `json:"username,omitzero"`
	Password    string `json:"password,omitzero" doc:"{{ secret('name') }}"`
	Mechanism   string `json:"mechanism,omitzero" enum:"plain,scram-sha-256,scram-sha-512" doc:"For kafka: the SASL mechanism; default plain"`
	Token       string `json:"token,omitzero" doc:"For nats and json_api: {{ secret('name') }}. By default an API is sent it as a Bearer token."`
	Credentials string `json:"credentials,omitzero" doc:"For nats: {{ secret('name') }}, the text of a .creds file"`
	Header      string `json:"header,omitzero" doc:"For json_api: the header that takes the token as it is"`
	QueryParam  string `json:"query_param,omitzero" doc:"For json_api: the query parameter that takes the token"`
}

// authMembers lists the members of Auth that each kind has.
var authMembers = map[Kind][]string{
	Kafka:   {"username", "password", "mechanism"},
	NATS:    {"username", "password", "token", "credentials"},
	JSONAPI: {"username", "password", "token", "header", "query_param"},
}

func (d *Definition) checkAuthMembers() error {
	for name := range data.Parse(data.Encode(d.Auth)).ForEach {
		if !slices.Contains(authMembers[d.Kind], name.Str) {
			return d.foreign("auth." + name.Str)
		}
	}
	return nil
}

func (a Auth) forBroker() workflow.BrokerAuth {
	return workflow.BrokerAuth{Username: a.Username, Password: a.Password, Mechanism: a.Mechanism, Token: a.Token, Credentials: a.Credentials}
}
