package creds

import (
	"encoding/json"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
)

var gemini = Provider{
	Name:        "gemini",
	Dir:         ".gemini",
	AuthFile:    "oauth_creds.json",
	Transcripts: ".gemini/tmp",
	History:     &geminiHistory,
	Hosts: Hosts{
		API:       []string{"cloudcode-pa.googleapis.com"},
		Other:     []string{"oauth2.googleapis.com", "generativelanguage.googleapis.com"},
		Telemetry: []string{"play.googleapis.com", "www.googleapis.com"},
	},
	ProjectFiles: geminiProjectFiles,
	redirects:    []redirect{{"GEMINI_CLI_HOME", movesHome}},
	variables: []string{
		"CODE_ASSIST_ENDPOINT", "CLOUD_SHELL", "GOOGLE_GENAI_USE_*", "GOOGLE_CLOUD_PROJECT*", "GOOGLE_CLOUD_LOCATION",
		"GEMINI_CLI_USE_COMPUTE_ADC", "GEMINI_CLI_*_PATH", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_FORCE_*", "GEMINI_SANDBOX*",
	},
	SignIn:           "run `command gemini` and sign in; to move a login out of a keyring, first unset GEMINI_FORCE_ENCRYPTED_FILE_STORAGE",
	CredentialDirs:   []string{".gemini"},
	ConversationDirs: []string{".gemini/tmp"},
	CAVariable:       "NODE_EXTRA_CA_CERTS",
	Refresh: &Refresh{
		Args:     []string{"--skip-trust", "--list-extensions"}, // it signs in first
		Env:      []string{"GOOGLE_GENAI_USE_GCA=true", "NO_BROWSER=true", "GEMINI_SANDBOX=false", "GEMINI_CLI_NO_RELAUNCH=true"},
		Endpoint: "https://oauth2.googleapis.com/token",
	},
	AskingFile:    geminiAskingFile,
	BrokeredAPI:   geminiAPI,
	standIn:       geminiStandIn,
	moreHosts:     geminiCloudHosts,
	parse:         parseGemini,
	keys:          []string{"GEMINI_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "GOOGLE_GENAI_USE_VERTEXAI"},
	startup:       geminiStartup,
	setup:         geminiSetup,
	selfChanging:  []string{"mcp add", "mcp remove", "extensions install", "extensions uninstall", "skills install", "skills uninstall"},
	oneShot:       []string{"-p", "--prompt"},
	ignoreProject: geminiIgnoreProject,
}

type geminiAuth struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token,omitempty"`
	Type    string `json:"token_type,omitempty"`
	Scope   string `json:"scope,omitempty"`
	Expiry  int64  `json:"expiry_date,omitempty"`
}

func parseGemini(data []byte) (Login, error) {
	var auth geminiAuth
	if err := json.Unmarshal(data, &auth); err != nil {
		return Login{}, err
	}
	login := Login{Token: auth.Access, Expiry: unixMilli(auth.Expiry), Renewable: auth.Refresh != ""}
	auth.Refresh = ""
	return login.withLease(auth)
}

func geminiStartup(l Launch) (Startup, error) {
	user := settings{}
	auth := "oauth-personal"
	if environ.Get(l.Environ, "GEMINI_API_KEY") != "" {
		auth = "gemini-api-key"
	} else if environ.Get(l.Environ, "GOOGLE_GENAI_USE_VERTEXAI") == "true" {
		auth = "vertex-ai"
	}
	user.set(auth, "security", "auth", "selectedType")
	user.set(false, "general", "enableAutoUpdate")
	// With the question off every folder is trusted, unless geminiIgnoreProject says not.
	user.set(false, "security", "folderTrust", "enabled")
	if l.Untrusted {
		user.set(true, "advanced", "ignoreLocalEnv")
	}
	var startup Startup
	err := startup.add(".gemini/settings.json", JSON, user)
	return startup, err
}

// geminiIgnoreProject sets the one variable that outranks --skip-trust and
// GEMINI_CLI_TRUST_WORKSPACE.
func geminiIgnoreProject(_ Launch, startup *Startup) error {
	startup.Forced = append(startup.Forced, "GEMINI_RESTRICTED_MODE=true")
	return nil
}
