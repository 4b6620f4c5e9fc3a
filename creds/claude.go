package creds

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
)

var claude = Provider{
	Name:        "claude",
	Dir:         ".claude",
	AuthFile:    ".credentials.json",
	Transcripts: ".claude/projects",
	History:     &claudeHistory,
	Render:      renderClaude,
	Event:       claudeEvent,
	CAVariable:  "NODE_EXTRA_CA_CERTS",
	Hosts: Hosts{
		API:       []string{"api.anthropic.com"},
		Telemetry: []string{"mcp-proxy.anthropic.com", "statsig.anthropic.com", "downloads.claude.ai", "*.datadoghq.com", "*.sentry.io"},
	},
	ProjectFiles: claudeProjectFiles,
	redirects:    []redirect{{"CLAUDE_CONFIG_DIR", movesDir}, {"CLAUDE_SECURESTORAGE_CONFIG_DIR", movesAuthDir}},
	secretFiles:  []string{".claude.json", ".claude.json.backup"},
	variables: []string{
		"CLAUDE_CODE_USE_*", "CLAUDE_CODE_*OAUTH*", "ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_UNIX_SOCKET",
		"ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FEDERATION_*", "ANTHROPIC_BEDROCK_*", "ANTHROPIC_FOUNDRY_*", "ANTHROPIC_AWS_*", "ANTHROPIC_VERTEX_*",
	},
	WrapperDir: ".claude/local",
	SignIn:     "run `command claude auth login`",
	// /usage needs the token, so it waits for a refresh. `auth status` and `doctor`
	// can start one and exit, which loses the login. So can /usage if its answer is
	// cached, which is why the refresh gets an empty settings directory.
	Refresh: &Refresh{
		Args:             []string{"--setting-sources=", "--strict-mcp-config", "--tools=", "--no-session-persistence", "-p", "/usage"},
		Env:              []string{"DISABLE_AUTOUPDATER=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false"},
		SettingsVariable: "CLAUDE_CONFIG_DIR",
		Endpoint:         "https://platform.claude.com/v1/oauth/token",
		Erases:           true,
	},
	moreHosts:     claudeCloudHosts,
	parse:         parseClaude,
	BrokeredAPI:   claudeAPI,
	standIn:       claudeStandIn,
	keys:          []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"},
	storedKey:     claudeConsoleKey,
	startup:       claudeStartup,
	setup:         claudeSetup,
	selfChanging:  []string{"auth login", "auth logout", "mcp add", "mcp add-json", "mcp remove", "plugin install", "plugin uninstall", "install", "update", "upgrade"},
	oneShot:       []string{"-p", "--print", "-cp", "-pc"},
	Cell:          &claudeCell,
	ignoreProject: claudeIgnoreProject,
}

type claudeAuth struct {
	OAuth *claudeOAuth `json:"claudeAiOauth"`
}

type claudeOAuth struct {
	AccessToken      string   `json:"accessToken"`
	RefreshToken     string   `json:"refreshToken,omitempty"`
	ExpiresAt        int64    `json:"expiresAt,omitempty"`
	Scopes           []string `json:"scopes"`
	SubscriptionType string   `json:"subscriptionType,omitempty"`
	RateLimitTier    string   `json:"rateLimitTier,omitempty"`
}

func parseClaude(data []byte) (Login, error) {
	var auth claudeAuth
	if err := json.Unmarshal(data, &auth); err != nil {
		return Login{}, err
	}
	o := auth.OAuth
	if o == nil {
		return Login{}, ErrLoggedOut
	}
	if len(o.Scopes) == 0 {
		return Login{}, errors.New("no scopes")
	}
	login := Login{Token: o.AccessToken, Expiry: unixMilli(o.ExpiresAt), Renewable: o.RefreshToken != ""}
	o.RefreshToken = ""
	return login.withLease(auth)
}

func claudeStandIn(lease []byte, secret string) (Login, error) {
	var auth claudeAuth
	if err := json.Unmarshal(lease, &auth); err != nil {
		return Login{}, err
	}
	auth.OAuth.AccessToken, auth.OAuth.ExpiresAt = secret, time.Unix(farFuture, 0).UnixMilli()
	return Login{Token: secret}.withLease(auth)
}

// claudeConsoleKey finds the key that signing in to a Console account leaves.
func claudeConsoleKey(op Operator, paths Paths) string {
	state, _ := readSettings(claudeStateFile(op.Home, paths.Dir), JSON) // then there is no key
	if key, _ := state["primaryApiKey"].(string); key != "" {
		return "ANTHROPIC_API_KEY=" + key
	}
	return ""
}

func claudeStartup(l Launch) (Startup, error) {
	user := settings{}
	user.addAnswers(l.Answers)
	user.set(true, "skipDangerousModePermissionPrompt")
	user.set(!l.Untrusted, "enableAllProjectMcpServers") // as claude -p does without asking

	state := settings{"hasCompletedOnboarding": true}
	for _, dir := range l.Dirs {
		state.set(true, "projects", dir, "hasTrustDialogAccepted")
	}
	if key := environ.Get(l.Environ, "ANTHROPIC_API_KEY"); key != "" && l.Terminal {
		const remembered = 20 // claude asks about a key, and knows it again by its end
		state.set([]string{key[max(0, len(key)-remembered):]}, "customApiKeyResponses", "approved")
	}
	startup := Startup{Env: []string{"ENABLE_CLAUDEAI_MCP_SERVERS=false", "DISABLE_AUTOUPDATER=1"}}
	err := cmp.Or(startup.add(".claude/settings.json", JSON, user), startup.add(".claude.json", JSON, state))
	return startup, err
}

// claudeIgnoreProject adds to the managed settings, which hold whatever the flags are. It
// also forces --setting-sources, since no setting turns off a project's env and
// apiKeyHelper.
func claudeIgnoreProject(_ Launch, startup *Startup) error {
	own := settings{"allowManagedHooksOnly": true, "allowedMcpServers": []any{}, "allowManagedMcpServersOnly": true}
	for _, f := range startup.Files { // or a drop-in would outrank them, or add to the list
		if filepath.Dir(f.Path) == claudeManaged+"/managed-settings.d" {
			if err := startup.edit(f.Path, func(doc settings) { maps.Copy(doc, own) }); err != nil {
				return err
			}
		}
	}
	startup.Wrapper = `# The last --setting-sources wins, so each one is rewritten.
flag=
for arg do
	shift
	case $flag=$arg in
	--setting-sources=*) arg=user ;;
	=--setting-sources=*) arg=--setting-sources=user ;;
	--settings={* | --agents={* | =--settings={* | =--agents={*) ;;
	--settings=* | --agents=* | =--settings=* | =--agents=* | =--plugin-dir*)
		echo "swarph-jail: with --untrusted, claude loads no settings, agents or plugins from a file" >&2
		echo "swarph-jail: hint: drop the flag, or give --settings or --agents its JSON inline" >&2
		exit 125 ;;
	esac
	set -- "$@" "$arg"
	case $flag=$arg in
	=--setting-sources | =--settings | =--agents) flag=$arg ;;
	*) flag= ;;
	esac
done
set -- --disallowedTools=Edit,Write,NotebookEdit,WebFetch,WebSearch --setting-sources user "$@"
`
	return startup.edit(claudeManaged+"/managed-settings.json", func(doc settings) {
		maps.Copy(doc, own)
		Merge(doc, settings{"permissions": map[string]any{"deny": []any{"Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"}}})
	})
}
