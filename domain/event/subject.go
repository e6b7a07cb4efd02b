package event

import "github.com/onset-engine/onset/domain/data"

// SubjectKind is the type of a Subject, such as a trigger or a workflow.
type SubjectKind string

// The kinds of subject.
const (
	SubjectWorkspace  SubjectKind = "workspace"
	SubjectRegistry   SubjectKind = "registry"
	SubjectKey        SubjectKind = "key"
	SubjectMember     SubjectKind = "member"
	SubjectSession    SubjectKind = "session"
	SubjectSetup      SubjectKind = "setup"
	SubjectSecret     SubjectKind = "secret"
	SubjectWorkflow   SubjectKind = "workflow"
	SubjectTrigger    SubjectKind = "trigger"
	SubjectRecordType SubjectKind = "record_type"
	SubjectAccount    SubjectKind = "account"
	SubjectApp        SubjectKind = "app"
	SubjectConnection SubjectKind = "connection"
	SubjectSweep      SubjectKind = "sweep"

	SubjectModule          SubjectKind = "module"
	SubjectConnectedModule SubjectKind = "connected_module"
)

// Subject is one thing that can be configured.
type Subject struct {
	Kind SubjectKind
	Name string
}

// Configuration is event data that changes a catalog. Its payload is a definition, which is erased
// only with the whole workspace.
type Configuration interface {
	Data
	Subject() Subject
}

// Removal is a configuration event that deletes its subject.
type Removal interface {
	Configuration
	Removes()
}

// AccountSubject names an account.
func AccountSubject(name string) Subject { return Subject{SubjectAccount, name} }

// AppSubject names a provider's app.
func AppSubject(provider string) Subject { return Subject{SubjectApp, provider} }

// SetupSubject names a setup.
func SetupSubject(workflow, member string) Subject {
	return Subject{SubjectSetup, workflow + "/" + member}
}

// MemberSubject names a member.
func MemberSubject(id string) Subject {
	return Subject{Kind: SubjectMember, Name: id}
}

// ConnectedModuleSubject names a workspace's connection to a module.
func ConnectedModuleSubject(name string) Subject {
	return Subject{Kind: SubjectConnectedModule, Name: name}
}

// RecordTypeSubject names the declaration of a record type.
func RecordTypeSubject(of data.RecordType) Subject {
	return Subject{Kind: SubjectRecordType, Name: of.String()}
}

// SecretSubject names a secret.
func SecretSubject(name string) Subject {
	return Subject{Kind: SubjectSecret, Name: name}
}

// TriggerSubject names a trigger.
func TriggerSubject(name string) Subject {
	return Subject{Kind: SubjectTrigger, Name: name}
}

// WorkflowSubject names a workflow.
func WorkflowSubject(name string) Subject {
	return Subject{Kind: SubjectWorkflow, Name: name}
}

// ConnectionSubject names a declared connection.
func ConnectionSubject(name string) Subject { return Subject{SubjectConnection, name} }
