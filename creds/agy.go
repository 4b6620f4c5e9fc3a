package creds

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
)

var agy = Provider{
	Name:        "agy",
	Dir:         ".gemini/antigravity-cli",
	AuthFile:    "antigravity-oauth-token",
	Transcripts: ".gemini/antigravity-cli/brain",
	Hosts: Hosts{
		API:       []string{"cloudcode-pa.googleapis.com", "daily-cloudcode-pa.googleapis.com"},
		Other:     []string{"oauth2.googleapis.com", "www.googleapis.com"},
		Telemetry: []string{"play.googleapis.com"},
	},
	ProjectFiles:     agyProjectFiles,
	SignIn:           "run `command agy` over ssh and sign in: there it keeps its login in a file, and elsewhere in a keyring",
	CredentialDirs:   []string{".gemini"},
	ConversationDirs: []string{".gemini/antigravity-cli/brain", ".gemini/antigravity-cli/conversations"},
	parse:            parseAgy,
	keys:             []string{"GEMINI_API_KEY"},
	startup:          agyStartup,
	setup:            agySetup,
	oneShot:          []string{"-p", "--print", "--prompt"},
	Cell:             &agyCell,
	// No ignoreProject: this CLI has not been run against a hostile repository.
}

type agyAuth struct {
	Token struct {
		Access  string    `json:"access_token"`
		Type    string    `json:"token_type,omitempty"`
		Refresh string    `json:"refresh_token,omitempty"`
		Expiry  time.Time `json:"expiry,omitzero"`
	} `json:"token"`
	Method string `json:"auth_method,omitempty"`
}

func parseAgy(data []byte) (Login, error) {
	var auth agyAuth
	if err := json.Unmarshal(data, &auth); err != nil {
		return Login{}, err
	}
	return Login{Token: auth.Token.Access, Expiry: auth.Token.Expiry, Renewable: auth.Token.Refresh != ""}.withLease(auth)
}

func agyStartup(l Launch) (Startup, error) {
	user := settings{}
	user.set(append([]string{}, l.Dirs...), "trustedWorkspaces")
	if environ.Get(l.Environ, "GEMINI_API_KEY") != "" {
		user.set("gemini", "modelProvider")
	}
	onboarding := settings{"consumerOnboardingComplete": true, "enterpriseOnboardingComplete": true, "onboardingComplete": true}
	// agy looks for a file, and not for a keyring, when it seems to run over ssh.
	startup := Startup{Env: []string{"SSH_CONNECTION=127.0.0.1 0 127.0.0.1 22"}}
	err := cmp.Or(
		startup.add(".gemini/antigravity-cli/settings.json", JSON, user),
		startup.add(".gemini/antigravity-cli/cache/onboarding.json", JSON, onboarding))
	return startup, err
}
