package creds

var codex = Provider{
	Name:        "codex",
	Dir:         ".codex",
	AuthFile:    "auth.json",
	Transcripts: ".codex/sessions",
	Hosts: Hosts{
		API:       []string{"chatgpt.com"},
		Other:     []string{"api.openai.com"},
		Telemetry: []string{"ab.chatgpt.com"},
	},
	ProjectFiles: []ProjectFile{
		{".codex/config.toml", TOML, []string{
			"mcp_servers", "hooks", "notify", "plugins", "marketplaces", "shell_environment_policy", "profiles", "otel",
			"model_provider", "model_providers", "chatgpt_base_url", "openai_base_url",
		}},
		{".codex/hooks.json", JSON, nil},
	},
	redirects: []redirect{{"CODEX_HOME", movesDir}},
	variables: []string{"CODEX_SQLITE_HOME", "CODEX_*_URL", "CODEX_*_URL_OVERRIDE"},
}
