package creds

import (
	"encoding/json"
	"errors"
)

var codex = Provider{
	Name:        "codex",
	Dir:         ".codex",
	AuthFile:    "auth.json",
	Transcripts: ".codex/sessions",
	History:     &codexHistory,
	Render:      renderCodex,
	Event:       codexEvent,
	CAVariable:  "CODEX_CA_CERTIFICATE",
	Hosts: Hosts{
		API:       []string{"chatgpt.com"},
		Other:     []string{"api.openai.com"},
		Telemetry: []string{"ab.chatgpt.com"},
	},
	ProjectFiles: codexProjectFiles,
	redirects:    []redirect{{"CODEX_HOME", movesDir}},
	variables:    []string{"CODEX_SQLITE_HOME", "CODEX_*_URL", "CODEX_*_URL_OVERRIDE"},
	PrefixParts:  []string{"codex-resources", "codex-path", "codex-package.json"},
	SignIn:       "run `command codex login`; to move a login out of a keyring, first set cli_auth_credentials_store = \"file\" in codex's config.toml",
	Refresh: &Refresh{
		Args:       []string{"-c", "model_provider=openai", "debug", "models"}, // another provider needs no token
		Endpoint:   "https://auth.openai.com/oauth/token",
		KeepsLinks: true,
	},
	CredentialDirs: []string{
		".codex/shell_snapshots",    // they hold the environment
		".codex/app-server-control", // its link to a socket depends on the path of HOME, and a stale one stops codex
	},
	moreHosts:    codexTokenHosts,
	parse:        parseCodex,
	BrokeredAPI:  codexAPI,
	standIn:      codexStandIn,
	keys:         []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
	fallbackKeys: []string{"OPENAI_API_KEY"},
	keyFile:      codexKeyFile,
	startup:      codexStartup,
	setup:        codexSetup,
	selfChanging: []string{"login", "logout", "mcp add", "mcp remove", "plugin add", "plugin remove", "update"},
	oneShot:      []string{"exec", "e", "review"},
	valuedFlags: []string{
		"-c", "--config", "-m", "--model", "-p", "--profile", "-s", "--sandbox", "-a", "--ask-for-approval", "-C", "--cd",
		"-i", "--image", "--enable", "--disable", "--add-dir", "--local-provider",
	},
	Cell:          &codexCell,
	ignoreProject: codexIgnoreProject,
}

type codexAuth struct {
	Mode        string       `json:"auth_mode,omitempty"`
	APIKey      string       `json:"OPENAI_API_KEY,omitempty"`
	Personal    string       `json:"personal_access_token,omitempty"`
	Tokens      *codexTokens `json:"tokens,omitempty"`
	LastRefresh string       `json:"last_refresh,omitempty"`
}

type codexTokens struct {
	ID      string `json:"id_token"`
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Account string `json:"account_id,omitempty"`
}

func parseCodex(data []byte) (Login, error) {
	var auth codexAuth
	if err := json.Unmarshal(data, &auth); err != nil {
		return Login{}, err
	}
	t := auth.Tokens
	switch {
	case auth.Personal != "" && (auth.Mode == "" || auth.Mode == "personalAccessToken"):
		return Login{Token: auth.Personal, Hosts: []string{codexAccounts}}.withLease(codexAuth{Mode: auth.Mode, Personal: auth.Personal})
	case auth.Mode == "apikey" || t == nil && auth.APIKey != "":
		return Login{Token: auth.APIKey, IsKey: true, Lease: codexKeyFile(auth.APIKey)}, nil
	case t == nil:
		return Login{}, ErrLoggedOut
	case t.Access == "":
		return Login{}, ErrBlank
	}
	login := Login{Token: t.Access, Expiry: jwtExpiry(t.Access), Renewable: t.Refresh != ""}
	// codex reads the account from the identity token, and checks no signature.
	// Signed, that token can be exchanged for an API key.
	var ok bool
	if t.ID, ok = jwtSigned(t.ID, "unsigned"); !ok {
		return Login{}, errors.New("no identity token")
	}
	t.Refresh = "" // and in the mode below, codex tries no refresh of its own
	return login.withLease(codexAuth{Mode: "chatgptAuthTokens", Tokens: t, LastRefresh: auth.LastRefresh})
}

func codexKeyFile(key string) []byte {
	data, _ := json.Marshal(codexAuth{Mode: "apikey", APIKey: key}) // strings always can be
	return data
}

func codexStandIn(lease []byte, secret string) (Login, error) {
	var auth codexAuth
	if err := json.Unmarshal(lease, &auth); err != nil {
		return Login{}, err
	}
	if auth.Tokens == nil {
		return Login{Token: secret, IsKey: true, Lease: codexKeyFile(secret)}, nil
	}
	auth.Tokens.Access = jwtForever(auth.Tokens.ID, secret)
	return Login{Token: auth.Tokens.Access}.withLease(auth)
}

func codexStartup(l Launch) (Startup, error) {
	config := settings{}
	config.set(false, "check_for_update_on_startup")
	config.set(false, "features", "apps")              // the account's connectors
	config.set(false, "features", "daemon_auto_start") // it would copy codex into HOME, and end with the jail
	trust := "trusted"
	if l.Untrusted {
		trust = "untrusted"
	}
	for _, dir := range l.Dirs {
		config.set(trust, "projects", dir, "trust_level")
	}
	var startup Startup
	if l.NoOpenat2 {
		startup.Programs = []File{{"bwrap", []byte(codexBubblewrap)}}
	}
	err := startup.add(".codex/config.toml", TOML, config)
	return startup, err
}

// Some systems' bubblewrap needs openat2, and the copy that codex brings does not.
// codex turns to its own when the one on PATH fails to answer --help.
const codexBubblewrap = `#!/bin/sh
for dir in /usr/local/bin /usr/bin /bin; do
	test -x $dir/bwrap || continue
	test "$1" != --help || $dir/bwrap --ro-bind / / /bin/sh -c : || exit
	exec $dir/bwrap "$@"
done
exit 127
`

// codexIgnoreProject marks the project untrusted again, in the settings that outrank
// every flag.
func codexIgnoreProject(l Launch, startup *Startup) error {
	return errors.Join(
		startup.edit(codexManaged+"/managed_config.toml", func(doc settings) {
			for _, dir := range l.Dirs {
				doc.set("untrusted", "projects", dir, "trust_level")
			}
		}),
		startup.edit(codexManaged+"/requirements.toml", func(doc settings) {
			doc["allow_managed_hooks_only"], doc["mcp_servers"] = true, map[string]any{}
		}))
}
