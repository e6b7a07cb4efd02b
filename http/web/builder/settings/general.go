package settings

import (
	"cmp"
	"fmt"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func generalRoutes(site *ui.Site) {
	site.Get(ui.SettingsPath, access.MayBuild, showSettings)
	site.Post(ui.SettingsPath, access.MayBuild, saveSettings)
	site.Post(ui.SettingsPath+"/retention", access.MayBuild, func(r *ui.Request) error {
		started, err := records.ApplyRetention(r.Call)
		return page.DoneAt(r, err, "", ui.TaskPath(started.Task))
	})
}

// controls returns the form's parts. The workspace and the secrets add only notes and choices.
func controls(w config.Workspace, secrets []string) form.Part {
	usage := fmt.Sprintf("%s today, and %s this month, in UTC. Runs over the quota are skipped.", ui.Count(w.RunsToday, "run"), ui.Number(w.RunsThisMonth))
	return form.Parts{
		form.Card("Runs", "",
			form.Flag{Name: "enabled", Label: "The workspace starts runs", Hint: "While this is off, every new run is skipped.", Default: true},
			form.Within("run_quota", form.Beside(
				form.Integer("limit", "Quota of runs").Example("No limit").Hint(usage),
				form.OneOf("per", "Per", ui.WordOptions("day", "month")...),
			)),
		),
		form.Card("Schedules", "", form.Beside(
			form.Zone("timezone", "Default time zone").Example("UTC"), form.Duration("min_schedule_interval", "Shortest time between two ticks").Example("5m"),
		)),
		form.Card("Retention", "Older data is erased for good. The log still says what happened.",
			form.Boxed("narrow", form.Duration("retention", "Keep data for").Example("For good").Hint("Such as 90d. A record type's Declaration can set its own.")),
			form.Only(w.Retention != 0, form.Static(expireButton())),
		),
		form.Card("Daily sweep", "It catches up on recent activities whose rules errored, or that a newer trigger has not evaluated.", form.Within("sweep",
			form.Flag{Name: "enabled", Label: "Sweep every day", Default: true},
			form.Beside(form.TimeOfDay("at", "At, in UTC"), form.Duration("min_age", "Activities older than").Example("6h"), form.Duration("max_age", "And newer than").Example("3d")),
		)),
		form.Card("Language model", "It evaluates the responsibilities of triggers. Any API with /chat/completions works.", form.Within("model",
			form.Beside(
				form.Identifier("url", "Base URL").Hint("Leave it empty to use no model."),
				form.OneOf("secret", "Secret that holds the API key", ui.Options(secrets...)...).Example("None").Hint("Add one under Workflows, Secrets."),
			),
			form.Beside(
				form.Expression("models", "Models, one on each line").TextList().Hint("Leave it empty to ask the API when you save."),
				form.Identifier("default", "Default model").Example("A small chat model"),
			),
		)),
	}
}

func showSettings(r *ui.Request) error {
	w, err := config.GetWorkspace(r.Call)
	secrets, secretsErr := ui.All(r.Call, config.ListSecrets)
	if err := cmp.Or(err, secretsErr); err != nil {
		return err
	}
	names := make([]string, len(secrets))
	for i, secret := range secrets {
		names[i] = secret.Name
	}
	w.Alerts = nil // Its URL is a credential, and the page Incidents sets it.
	parts, shown := controls(w, names), data.Encode(w.Settings)
	return show(r, "General", settingsForm(shown, parts.View(form.Filled(parts, shown))))
}

// saveSettings changes only the settings that the user has edited, so it undoes nobody else's change.
func saveSettings(r *ui.Request) error {
	shown, err := data.CleanObject([]byte(r.Form.Get("shown")))
	if err != nil {
		return refusal.Within("shown", err)
	}
	edited, err := form.Edit(controls(config.Workspace{}, nil), shown, r.Form)
	if err != nil {
		return err
	}
	for control, group := range map[string]string{"model.url": "model", "run_quota.limit": "run_quota"} {
		if r.Form.Get(control) == "" {
			edited = data.Merge(edited, data.Encode(form.Object{group: data.JSON("null")}))
		}
	}
	patch := form.Patch(shown, edited)
	current, err := config.GetWorkspace(r.Call)
	if err != nil {
		return err
	}
	next, err := current.Patch(patch)
	if err != nil {
		return refusal.OnLine(0, err)
	} else if warnings := consequences(current, next); warnings != nil && r.Query("confirmed") == "" {
		return r.ShowDialog(confirmSettings(warnings))
	}
	_, err = config.ChangeSettings(r.Call, patch)
	return page.Done(r, err, "The settings are saved.")
}

// consequences lists what a change of the settings stops or erases.
func consequences(current config.Workspace, next workspace.Settings) (all []string) {
	if current.Enabled && !next.Enabled {
		all = append(all, "Every new run is skipped until you switch the workspace on again.")
	}
	if record.ErasesSooner(current.Retention, next.Retention) {
		all = append(all, "Data that is older than "+next.Retention.String()+" is erased for good, and can no longer be replayed.")
	}
	if q := next.RunQuota; q != nil && (current.RunQuota == nil || *q != *current.RunQuota) && q.IsUsedUp(current.RunsToday, current.RunsThisMonth) {
		all = append(all, "The quota is already used up, so new runs are skipped for the rest of the "+q.Per+".")
	}
	if current.Model != nil && next.Model == nil {
		all = append(all, "Triggers that have a responsibility can no longer evaluate it.")
	}
	return all
}
