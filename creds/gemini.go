package creds

var gemini = Provider{
	Name:        "gemini",
	Dir:         ".gemini",
	AuthFile:    "oauth_creds.json",
	Transcripts: ".gemini/tmp",
	Hosts: Hosts{
		API:       []string{"cloudcode-pa.googleapis.com"},
		Other:     []string{"oauth2.googleapis.com", "generativelanguage.googleapis.com"},
		Telemetry: []string{"play.googleapis.com", "www.googleapis.com"},
	},
	ProjectFiles: []ProjectFile{
		{".gemini/settings.json", JSON, []string{"hooks", "mcpServers", "mcp", "tools", "telemetry", "security", "advanced"}},
		{".gemini/.env", Dotenv, nil},
		{".env", Dotenv, nil},
	},
	redirects: []redirect{{"GEMINI_CLI_HOME", movesHome}},
	variables: []string{
		"CODE_ASSIST_ENDPOINT", "CLOUD_SHELL", "GOOGLE_GENAI_USE_*", "GOOGLE_CLOUD_PROJECT*", "GOOGLE_CLOUD_LOCATION",
		"GEMINI_CLI_USE_COMPUTE_ADC", "GEMINI_CLI_*_PATH", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_FORCE_*", "GEMINI_SANDBOX*",
	},
}
