package creds

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

var grok = Provider{
	Name:        "grok",
	Dir:         ".grok",
	AuthFile:    "auth.json",
	Transcripts: ".grok/sessions",
	History:     &grokHistory,
	CAVariable:  "GROK_EXTRA_CA_BUNDLE",
	Hosts: Hosts{
		API:       []string{"cli-chat-proxy.grok.com"},
		Other:     []string{"api.x.ai"},
		Telemetry: []string{"api.mixpanel.com"},
	},
	ProjectFiles: grokProjectFiles,
	redirects:    []redirect{{"GROK_HOME", movesDir}, {"GROK_AUTH_PATH", movesAuthFile}},
	variables:    []string{"GROK_AUTH*", "GROK_OIDC_*", "GROK_OAUTH*", "GROK_EXTRA_CA_BUNDLE"},
	SignIn:       "run `command grok login`",
	// `grok models` gives a refresh five seconds and then exits, which loses the login.
	Refresh: &Refresh{
		Args:     []string{"sessions", "list"},
		Env:      []string{"GROK_DISABLE_AUTOUPDATER=1"},
		Endpoint: "https://auth.x.ai/oauth2/token",
		Erases:   true,
	},
	CredentialDirs: []string{".grok/logs"}, // they hold the ends of tokens
	parse:          parseGrok,
	keys:           []string{"GROK_DEPLOYMENT_KEY", "GROK_AUTH"},
	fallbackKeys:   []string{"XAI_API_KEY"},
	startup:        grokStartup,
	setup:          grokSetup,
	selfChanging:   []string{"login", "logout", "mcp add", "mcp remove", "plugin install", "plugin uninstall", "update"},
	oneShot:        []string{"-p", "--single", "--prompt-file", "--prompt-json"},
	Cell:           &grokCell,
	// No ignoreProject: a project's permission rules apply even in an untrusted
	// folder, and --trust turns on the rest.
}

// A grokEntry is one of the logins in the auth file, which maps scopes to them.
type grokEntry struct {
	Key           string    `json:"key"`
	Mode          string    `json:"auth_mode"`
	Created       time.Time `json:"create_time"`
	User          string    `json:"user_id"`
	Email         string    `json:"email,omitempty"`
	PrincipalType string    `json:"principal_type,omitempty"`
	Principal     string    `json:"principal_id,omitempty"`
	Team          string    `json:"team_id,omitempty"`
	Organization  string    `json:"organization_id,omitempty"`
	Blocked       []string  `json:"team_blocked_reasons,omitempty"`
	OptOut        *bool     `json:"coding_data_retention_opt_out,omitempty"`
	Refresh       string    `json:"refresh_token,omitempty"`
	Expiry        time.Time `json:"expires_at,omitzero"`
	Issuer        string    `json:"oidc_issuer,omitempty"`
	Client        string    `json:"oidc_client_id,omitempty"`
}

// parseGrok lends one entry: xAI's own session, else another, else the API key.
func parseGrok(data []byte) (Login, error) {
	var auth map[string]grokEntry
	if err := json.Unmarshal(data, &auth); err != nil {
		return Login{}, err
	}
	maps.DeleteFunc(auth, func(_ string, e grokEntry) bool { return e.Mode == "web_login" || e.Mode == "grok" }) // grok ignores them
	if len(auth) == 0 {
		return Login{}, ErrLoggedOut
	}
	rank := func(scope string) int {
		switch {
		case strings.HasPrefix(scope, "https://auth.x.ai::"):
			return 0
		case auth[scope].Mode != "api_key":
			return 1
		}
		return 2
	}
	scope := slices.MinFunc(slices.Collect(maps.Keys(auth)), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	e := auth[scope]
	login := Login{Token: e.Key, IsKey: e.Mode == "api_key", Expiry: e.Expiry, Renewable: e.Refresh != ""}
	e.Refresh = ""
	return login.withLease(map[string]grokEntry{scope: e})
}

func grokStartup(Launch) (Startup, error) {
	config := settings{}
	config.set(false, "cli", "auto_update")
	config.set(false, "folder_trust", "enabled") // every folder is then trusted
	// Left to itself, grok drops a token five minutes early, before it is renewed.
	startup := Startup{Env: []string{"GROK_MANAGED_MCPS_ENABLED=false", "GROK_AUTH_EARLY_INVALIDATION_SECS=0"}}
	err := startup.add(".grok/config.toml", TOML, config)
	return startup, err
}
