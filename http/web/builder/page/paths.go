package page

import "github.com/onset-engine/onset/http/web/ui"

// These are the paths that several of the builder's packages use. A fixed segment that could be mistaken for a name
// begins with a tilde, because no name has a tilde.
const (
	TriggersPath      = "/triggers"
	TriggerEditorPath = TriggersPath + "/~editor"

	WorkflowsPath      = "/workflows"
	WorkflowEditorPath = WorkflowsPath + "/~editor" // makes a new workflow, unless the query names a workflow
	SetupsPath         = WorkflowsPath + "/~setups"
	SecretsPath        = WorkflowsPath + "/~secrets"

	ConnectionEditorPath = ui.ConnectionsPath + "/~editor" // the query names a connection, or the kind of a new one

	AccountsPath   = "/accounts"
	NewAccountPath = AccountsPath + "/~new"
	ConnectingPath = AccountsPath + "/~connect"
)

// EditTriggerPath returns the path of a trigger's editor.
func EditTriggerPath(name string) string { return ui.With(TriggerEditorPath, "trigger", name) }

// EditWorkflowPath returns the path of a workflow's editor.
func EditWorkflowPath(name string) string { return ui.With(WorkflowEditorPath, "workflow", name) }

// ConnectPath returns the path of the page that connects an account at a provider.
func ConnectPath(provider string) string { return ui.With(ConnectingPath, "provider", provider) }
